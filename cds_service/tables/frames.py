"""Gives the table reader the rows of a pandas DataFrame, as the text that a clean CSV file would hold."""

from collections.abc import Iterator
from datetime import datetime
from numbers import Rational, Real
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_ROWS_AT_ONCE = 10_000


class FrameSource:
    """A named level of the index counts as a column. Messages call the frame `name`, as they would a file."""

    def __init__(self, frame: "DataFrame", name: str = "DataFrame") -> None:
        levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        self._frame = frame.reset_index(levels) if levels else frame
        self.name = name
        self.headings = [str(heading) for heading in self._frame.columns]

    def __str__(self) -> str:
        return self.name

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """The headings as row 0, then each row."""
        yield 0, self.headings
        for start in range(0, len(self._frame), _ROWS_AT_ONCE):
            columns = (_texts(column) for _, column in self._frame.iloc[start : start + _ROWS_AT_ONCE].items())
            yield from enumerate(map(list, zip(*columns, strict=True)), start + 1)


TableSource: TypeAlias = Path | FrameSource


def _texts(column: "Series") -> list[str]:
    if column.dtype == object:  # its cells may be unhashable, or equal but of different types
        return [cell_text(cell) if known else "" for cell, known in zip(column.array, column.notna(), strict=True)]
    codes, distinct = column.array.factorize()
    cells = distinct.tolist() if column.dtype in ("float64", "Float64") else distinct  # Python's floats are faster
    texts = [*map(cell_text, cells), ""]  # an empty cell has the code -1
    return [texts[code] for code in codes.tolist()]


def cell_text(cell: object) -> str:
    if isinstance(cell, float):  # most cells, and a test for an abstract type is slow
        return _number_text(float(cell))
    if isinstance(cell, str):
        return cell
    if isinstance(cell, datetime):
        return cell.date().isoformat()
    if isinstance(cell, Rational) or not isinstance(cell, Real):  # all but floats of other widths
        return str(cell)
    return _number_text(float(str(cell)))  # a 32-bit 3.1, widened as it is, would be 3.0999999


def _number_text(number: float) -> str:
    if number.is_integer():
        return str(int(number))
    text = repr(number)
    # Drops the noise of arithmetic, as in 6.500000000000001.
    if len(text) > 9 and (short := f"{number:.9g}") == f"{number:.12g}" and float(short) != number:
        return _number_text(float(short))
    # The point in 1.2340, unlike that in 1.234, cannot be read as a separator of thousands.
    return f"{text}0" if text[-4:-3] == "." else text
