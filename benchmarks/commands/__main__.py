"""Times each command and the app's pages, at a usual size and at ten times that. Prints Markdown tables."""

import argparse
import tempfile
from contextlib import chdir

from benchmarks.commands import calibration, cohorts, notes, pages, patients
from benchmarks.commands.timing import command
from benchmarks.tables import print_table

# Each row is a name, a usual size, and a function from a size to seconds.
GROUPS = {module.__name__.rpartition(".")[2]: module.ROWS for module in (patients, pages, notes, cohorts, calibration)}


def timed(name, size, run):
    seconds = []
    for count in (size, 10 * size):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            seconds.append(run(count))
    return name, f"{size:,}", *(f"{one:.3g}" for one in seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"a table ({', '.join(GROUPS)}) or part of a row's name; default: all")
    names = [name.lower() for name in parser.parse_args().names] or GROUPS
    tables = [
        [row for row in rows if any(name == group if name in GROUPS else name in row[0].lower() for name in names)]
        for group, rows in GROUPS.items()
    ]
    if not any(tables):
        parser.error("no row has such a name")
    print(f"`--help` takes {command('--help', expected='Usage'):.2f} s.\n")
    for rows in filter(None, tables):
        headings = ("Interface, and what is counted", "Usual size", "Seconds", "Seconds at ten times the size")
        print_table(headings, (timed(*row) for row in rows))


if __name__ == "__main__":
    main()
