"""Turns lines of text into numbers, by the quickest way that their amount repays."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from raman_dl.io.formats.dialect import Dialect
from raman_dl.resources import available_cores

_CELLS_AT_ONCE = 2**17
"""Cells in one piece of work. Python parses four pieces in the time that numba takes to load."""


def parse_lines(
    lines: list[str], width: int, dialect: Dialect, bulk: bool
) -> tuple[np.ndarray, np.ndarray]:
    """(lines, width) values, NaN for any cell but a plain number, and each line's cell count."""
    if dialect.delimiter != dialect.decimal:
        if not bulk and (numbers := _only_numbers(lines, width, dialect)) is not None:
            return numbers, np.full(len(lines), width)
        if bulk or len(lines) * width > 4 * _CELLS_AT_ONCE:
            return _compiled(lines, width, dialect)
    rows = [dialect.split(line) for line in lines]
    numbers = np.full((len(rows), width), np.nan)
    for values, cells in zip(numbers, rows, strict=True):
        values[: len(cells)] = [dialect.number(cell) for cell in cells[:width]]
    return numbers, np.array([len(cells) for cells in rows])


def _only_numbers(lines: list[str], width: int, dialect: Dialect) -> np.ndarray | None:
    if dialect.decimal == ",":
        lines = [line.replace(".", "_").replace(",", ".") for line in lines]
    with suppress(ValueError):
        separator = dialect.delimiter.strip(" ") or None
        numbers = np.loadtxt(lines, delimiter=separator, comments=None, ndmin=2)
        if numbers.shape == (len(lines), width) and np.isfinite(numbers).all():
            return numbers
    return None


def _compiled(lines: list[str], width: int, dialect: Dialect) -> tuple[np.ndarray, np.ndarray]:
    from raman_dl.io.formats.number_kernel import parse_numbers

    numbers, step = np.empty((len(lines), width)), max(1, _CELLS_AT_ONCE // width)

    def parse(start: int) -> np.ndarray:
        rows = slice(start, start + step)
        text = np.frombuffer("\n".join([*lines[rows], ""]).encode(), np.uint8)
        return parse_numbers(text, numbers[rows], ord(dialect.delimiter), ord(dialect.decimal))

    if len(lines) <= step:
        return numbers, parse(0)
    with ThreadPoolExecutor(available_cores()) as pool:
        return numbers, np.concatenate(list(pool.map(parse, range(0, len(lines), step))))
