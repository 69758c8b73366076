"""A fixed number of rows that hold the peaks of a stream, however long it runs."""

import numpy as np

from twin.signals import Floats, Integers


class Timeline:
    """Each row holds the maxima over `blocks_per_row` blocks; a minimum is stored as its negative.

    When the rows run out, a sliding timeline forgets its oldest, and any other halves its resolution.
    """

    def __init__(self, rows: int, columns: int, blocks_per_row: int, sliding: bool) -> None:
        self.blocks_per_row = blocks_per_row
        self._sliding = sliding
        self._written = 0
        self._keys = np.zeros(rows, np.int64)
        self._spans_s = np.zeros((rows, 2))
        self._peaks = np.zeros((rows, columns), np.float32)

    def add(self, blocks: Integers, spans_s: Floats, peaks: Floats) -> None:
        """Take blocks by their rising numbers, with start and end times (blocks, 2) and (blocks, columns)."""
        capacity = len(self._keys)
        for number, span_s, values in zip(blocks.tolist(), spans_s, peaks, strict=True):
            while self._written == capacity and not self._sliding:
                self._halve()
            key = number // self.blocks_per_row
            last = (self._written - 1) % capacity
            if self._written and self._keys[last] == key:
                self._spans_s[last, 1] = span_s[1]
                np.fmax(self._peaks[last], values, out=self._peaks[last])
            else:
                row = self._written % capacity
                self._keys[row], self._spans_s[row], self._peaks[row] = key, span_s, values
                self._written += 1

    def rows(self) -> tuple[Floats, Floats]:
        """Copies of the spans and the peaks, oldest first."""
        capacity = len(self._keys)
        order = np.arange(max(0, self._written - capacity), self._written) % capacity
        return self._spans_s[order], self._peaks[order]

    def _halve(self) -> None:
        self.blocks_per_row *= 2
        keys, firsts, counts = np.unique(self._keys // 2, return_index=True, return_counts=True)
        self._written = rows = len(keys)
        self._keys[:rows] = keys
        self._peaks[:rows] = np.fmax.reduceat(self._peaks, firsts)
        self._spans_s[:rows] = np.column_stack(
            [self._spans_s[firsts, 0], self._spans_s[firsts + counts - 1, 1]]
        )
