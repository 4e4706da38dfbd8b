"""Markdown tables, ready for the docs."""

from itertools import chain


def print_table(headings, rows):
    for row in chain([headings, ["---"] * len(headings)], rows):
        print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)
    print(flush=True)
