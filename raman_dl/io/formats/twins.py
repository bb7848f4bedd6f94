"""A shortcut for the usual folder: thousands of two-column files on one axis."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from raman_dl.errors import RamanError
from raman_dl.io.formats.dialect import Dialect, decode
from raman_dl.io.formats.grid import find_grid
from raman_dl.io.options import Request
from raman_dl.io.recording import Recording


@dataclass(frozen=True)
class Template:
    """A file that was read in full, and whose twins need no second look at dialect and layout.

    A twin has as many header lines, the same last one, the same axis and only plain numbers.

    Attributes:
        header: the lines above the numbers.
        axis: the first column, as bytes.
        step: -1 if cleaning reversed the points.
        recording: what the file gave, after cleaning.
    """

    dialect: Dialect
    header: list[bytes]
    axis: bytes
    step: int
    recording: Recording

    def read_twin(self, path: Path) -> Recording | None:
        """The clean recording in this file, or None if it is no twin."""
        from raman_dl.io.formats.number_kernel import parse_numbers

        with path.open("rb", buffering=0) as file:
            data = file.readall()
        *header, body = data.split(b"\n", len(self.header))
        # Where the axis was converted, the header's laser matters as well.
        compared = slice(None if self.recording.changes else -1, None)
        if header[compared] != self.header[compared]:
            return None
        numbers = np.empty((len(self.recording.axis) + 1, 2))
        text = np.frombuffer(body.rstrip() + b"\n", np.uint8)
        lengths = parse_numbers(
            text, numbers, ord(self.dialect.delimiter), ord(self.dialect.decimal)
        )
        if lengths[-1] >= 0 or lengths.max() > 2 or numbers[:-1, 0].tobytes() != self.axis:
            return None
        values = numbers[:-1, 1][:: self.step]
        if not np.abs(values).max() < np.finfo(np.float32).max:  # false for NaN too
            return None
        return replace(
            self.recording,
            values=values.astype(np.float32)[None],
            meta=dict(self.recording.meta),
            unfinished=not data.endswith(b"\n"),
        )


class Twins:
    """Learns a template from the second file on an axis, and tries it on those that follow."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._uses: Counter[int] = Counter()
        self._template: Template | None = None
        self._size = 0

    def read(self, path: Path, size: int) -> Recording | None:
        if self._template is None or size > 2 * self._size:
            return None
        with suppress(OSError):  # the full reader reports it
            return self._template.read_twin(path)
        return None

    def learn(self, path: Path, recording: Recording) -> None:
        """``recording`` is clean, and its axis is the one object that stands for its values."""
        self._uses[id(recording.axis)] += 1
        lone = len(recording.values) == 1 and set(recording.meta) == {"source", "native_axis"}
        if self._request.bulk and lone and self._uses[id(recording.axis)] == 2:
            with suppress(RamanError):  # JCAMP-DX, which is text but no table
                self._learn(path, recording)

    def _learn(self, path: Path, recording: Recording) -> None:
        data = path.read_bytes()
        grid = find_grid(decode(data), self._request)
        axis, header = grid.numbers[:, 0], data.split(b"\n", grid.offset)[:-1]
        step = 1 if axis[0] < axis[-1] else -1
        template = Template(grid.dialect, header, axis.tobytes(), step, recording)
        again = template.read_twin(path)
        if again and np.array_equal(again.values, recording.values):
            self._template, self._size = template, len(data)
