"""A table in any format, read as the user's options say: its columns by name, and its rows' cells by type."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Any, NamedTuple, TypeVar

from cds_service.chart.facts import quoted
from cds_service.tables import cells
from cds_service.tables.codes import EVERY_COLUMN, ColumnCodes, Decoder, missing_by_column
from cds_service.tables.columns import ID_NAMES, Column, name_key, named
from cds_service.tables.errors import AmbiguousTableError, TableError
from cds_service.tables.formats import Records
from cds_service.tables.frames import TableSource
from cds_service.tables.joining import Join
from cds_service.tables.options import TableOptions
from cds_service.tables.sheet import Sheet

__all__ = ["AmbiguousTableError", "Column", "Row", "Table", "TableError", "name_key"]

_MOST_CELLS_KEPT = 100_000
_CODES_LISTED = 5  # for each column
_TIME_UNITS = {"years": ("", "a", "y", "yr", "yrs", "year", "years"), "days": ("", "d", "day", "days")}
_NO_OPTIONS = TableOptions()

_Value = TypeVar("_Value")


class Table:
    """Iterate over it for its rows, any number of times. Those of a text file are not kept in memory.

    The header is the row that holds most of the `expected` column names. A row comes with its codes replaced by what
    they mean, and with its patient's cells from the second table. The first whole pass adds to `notes` what that did.
    """

    def __init__(
        self,
        path: TableSource,
        expected: Iterable[str],
        options: TableOptions = _NO_OPTIONS,
        notes: list[str] | None = None,
    ) -> None:
        self.path, self.notes, site = path, [] if notes is None else notes, options.site
        self._renamed = {name_key(name): heading for name, heading in {**site.columns, **options.renamed}.items()}
        expected = [*expected, *self._renamed.values()]
        self._sheet = sheet = Sheet(path, expected, options.sheet or site.sheet or "")
        if sheet.other_sheets and not (options.sheet or site.sheet):
            self.notes.append(f"Of the sheets of {path}, {quoted(sheet.name)} was read. --sheet chooses another.")
        self._join = None
        if second := options.patients or site.patients:
            id_names = [self._renamed.get("patient", "patient"), *ID_NAMES]
            patients = Sheet(second, [*expected, *id_names], besides=sheet.name if second == path else "")
            self._join = Join(sheet, patients, id_names)
        self.columns = self._join.columns if self._join else sheet.columns
        self._check_renamed(options.renamed.values())
        self._read: set[int] = set()  # the positions of the columns that were asked for
        self._codes = self._codes_by_position(options)
        self._read.clear()
        self._has_noted_rows = False
        self.parsed: dict[tuple[int, object, str], Any] = {}  # columns repeat their cells, and parsing is slow

    def find(self, *names: str) -> Column | None:
        """The column with the first of these names that the file has."""
        for name in names:
            heading = self._renamed.get(name_key(name), name)
            found = named(self.columns, heading)
            if len(found) > 1:
                raise self.error(f"{len(found)} columns are named {quoted(name)}; keep one", self._sheet.header_row)
            if found:
                self._read.add(found[0].position)
                if self._join:
                    self._join.will_read(found[0], heading)
                return found[0]
        return None

    def require(self, *names: str) -> Column:
        if column := self.find(*names):
            return column
        raise self._no_column(names[0])

    def skip_other_columns(self) -> None:
        """Stops replacing the codes of the columns that nobody has asked for. Call it after the last `find`."""
        needed = self._read | ({self._join.visits_id.position} if self._join else set())
        # The second table's rows are compared whole.
        self._codes = {at: codes for at, codes in self._codes.items() if at in needed or at >= self._sheet.width}

    def check_time_unit(self, column: Column, unit: str) -> None:
        """Refuses a column that states another unit than "years" or "days", whichever is asked for."""
        if column.unit.lower() not in _TIME_UNITS[unit]:
            raise self.error(f"{quoted(column.heading)} must be in {unit}")

    def __iter__(self) -> Iterator["Row"]:
        decoders = {position: Decoder(codes) for position, codes in self._codes.items()}
        records = _decoded(self._sheet, decoders, 0)
        if self._join:
            records = self._join.rows(records, _decoded(self._join.patients, decoders, self._sheet.width))
        for number, record in records:
            yield Row(self, number, record)
        if not self._has_noted_rows:
            self._has_noted_rows = True
            self.notes += [*self._about_emptied(decoders), *(self._join.notes if self._join else ())]

    @property
    def patients_without_rows(self) -> int:
        """How many patients only the second table has. It is known after a whole pass."""
        return len(self._join.unseen) if self._join else 0

    def error(self, cause: str, row: int | None = None) -> TableError:
        return self._sheet.error(cause, row)

    def origin(self, column: Column) -> str:
        """The words that tell a message's reader that a cell is from the second table, or "" if it is not."""
        sheet, _ = self._place(column)
        return "" if sheet is self._sheet else f" (from {sheet.source})"

    def decimal_marks(self, column: Column) -> set[str]:
        sheet, position = self._place(column)
        return sheet.decimal_marks(position)

    def date_orders(self, column: Column) -> set[bool]:
        sheet, position = self._place(column)
        return sheet.date_orders(position)

    def code_of(self, column: Column, text: str) -> str:
        """The code behind a value label of SPSS or Stata. Other text is its own code."""
        return self._codes[column.position].code_of_label.get(text, text) if column.position in self._codes else text

    def _place(self, column: Column) -> tuple[Sheet, int]:
        if self._join and column.position >= self._sheet.width:
            return self._join.patients, column.position - self._sheet.width
        return self._sheet, column.position

    def _check_renamed(self, given: Iterable[str]) -> None:
        for name, heading in list(self._renamed.items()):
            if not named(self.columns, heading):
                if heading in given:
                    raise self._no_column(heading)
                del self._renamed[name]

    def _codes_by_position(self, options: TableOptions) -> dict[int, ColumnCodes]:
        site = options.site
        missing, usual = missing_by_column(options.missing), missing_by_column(site.missing)
        everywhere = missing.pop(EVERY_COLUMN, usual.pop(EVERY_COLUMN, None))
        own_missing, recoded = self._by_position(missing, usual), self._by_position(options.recode, site.recode)
        ids = self.find(*ID_NAMES)
        if ids and ids.position in own_missing:
            raise self.error(f"--missing {ids.name}: an id is never taken for a missing code")
        by_position = {}
        for column in [*self.columns, *([self._join.patients_id] if self._join else ())]:
            sheet, position = self._place(column)
            is_id = column == ids or column not in self.columns
            by_position[column.position] = ColumnCodes(
                partial(sheet.decimal_marks, position),
                sheet.labels.get(position, {}),
                None if is_id else own_missing.get(column.position, everywhere),
                recoded.get(column.position, {}),
            )
        return {position: codes for position, codes in by_position.items() if codes.changes_cells}

    def _by_position(self, given: Mapping[str, _Value], usual: Mapping[str, _Value]) -> dict[int, _Value]:
        """An option's value for each column that it names. Only the config may name a column that is absent."""
        found = {column.position: value for name, value in usual.items() if (column := self.find(name))}
        found |= {self.require(name).position: value for name, value in given.items()}
        twins = self._join.twins if self._join else {}
        return {twins[position].position: value for position, value in found.items() if position in twins} | found

    def _about_emptied(self, decoders: Mapping[int, Decoder]) -> Iterator[str]:
        counts = [
            f"{column.name} {quoted(code)} ({count:,})"
            for column in self.columns
            if column.position in self._read and column.position in decoders
            for code, count in decoders[column.position].emptied.most_common(_CODES_LISTED)
        ]
        if counts:
            yield (
                f"Cells taken as not measured: {', '.join(counts)}. If such a value can be real, give its column "
                "codes of its own, or none, with --missing COLUMN=CODES."
            )

    def _no_column(self, name: str) -> TableError:
        present = ", ".join(quoted(column.heading) for column in self.columns)
        return self.error(f"there is no column {quoted(name)}; the columns are {present}", self._sheet.header_row)


class Row(NamedTuple):
    """Each reader returns None for an empty cell, and raises TableError for one that it cannot read."""

    table: Table
    row_number: int
    record: list[str]

    def text(self, column: Column) -> str | None:
        """The cell as written, so that an id keeps its leading zeros."""
        text = self.record[column.position]
        return None if text.lower() in cells.EMPTY else text

    def word(self, column: Column) -> str | None:
        """As `text`, for an id or a name: nothing else would stop an error such as #REF! from passing for one."""
        text = self.text(column)
        return self._parse(column, _word) if text and text[0] == "#" else text

    def number(self, column: Column) -> float | None:
        return self._parse(column, _number)

    def number_within(self, column: Column, low: float, high: float) -> float | None:
        number = self.number(column)
        if number is not None and not low <= number <= high:
            raise self.bad_cell(
                column, f"is outside {low:g} to {high:g}; leave a cell empty where the value is unknown"
            )
        return number

    def day(self, column: Column) -> date | None:
        return self._parse(column, _date)

    def flag(self, column: Column) -> bool | None:
        return self._parse(column, _flag)

    def filled(self, column: Column, value: _Value | None) -> _Value:
        """For a cell that may not be empty: `row.filled(years, row.number(years))`."""
        if value is None:
            raise self.error(f"{column.name} is empty")
        return value

    def error(self, cause: str) -> TableError:
        return self.table.error(cause, self.row_number)

    def bad_cell(self, column: Column, cause: str) -> TableError:
        return self.error(f"{column.name} {quoted(self.record[column.position])}{self.table.origin(column)} {cause}")

    def _parse(self, column: Column, parse: Callable[[str, Table, Column], _Value]) -> _Value | None:
        parsed, key = self.table.parsed, (column.position, parse, self.record[column.position])
        value: _Value | None = parsed.get(key)
        if value is not None or (text := self.text(column)) is None:
            return value
        if len(parsed) >= _MOST_CELLS_KEPT:
            parsed.clear()
        try:
            value = parsed[key] = parse(text, self.table, column)
        except cells.AmbiguousCellError as error:
            raise AmbiguousTableError(*self.bad_cell(column, str(error)).args) from None
        except cells.CellError as error:
            raise self.bad_cell(column, str(error)) from None
        return value


def _decoded(sheet: Sheet, decoders: Mapping[int, Decoder], offset: int) -> Records:
    """The rows of a sheet whose first column is at `offset` in the table, with each code replaced by its meaning."""
    own = [(at - offset, decoder) for at, decoder in decoders.items() if 0 <= at - offset < sheet.width]
    for number, record in sheet:
        for position, decoder in own:
            record[position] = decoder[record[position]]
        yield number, record


def _word(text: str, table: Table, column: Column) -> str:
    return cells.parse_word(text)


def _number(text: str, table: Table, column: Column) -> float:
    return cells.parse_number(table.code_of(column, text), lambda: table.decimal_marks(column))


def _date(text: str, table: Table, column: Column) -> date:
    return cells.parse_date(text, lambda: table.date_orders(column))


def _flag(text: str, table: Table, column: Column) -> bool:
    with suppress(cells.CellError):  # a label of yes or no counts before its code, which may be 1 or 2
        return cells.parse_flag(text)
    return cells.parse_flag(table.code_of(column, text))
