"""Stretches of a TDMS channel that was stored in huge blocks, as a defragmented file's are.

npTDMS reads a block whole, whatever part of it is wanted, so this works from its table of segments.
"""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

INTERLEAVED, BIG_ENDIAN, DAQMX = 1 << 5, 1 << 6, 1 << 7


@dataclass(frozen=True)
class _Block:
    offset: int
    stride: int
    samples: int
    big_endian: bool


class Blocks:
    def __init__(self, raw: IO[bytes], channel: Any, blocks: list[_Block]) -> None:
        self._raw, self._channel, self._blocks = raw, channel, blocks
        self._firsts = np.cumsum([0, *(block.samples for block in blocks)]).tolist()

    def read(self, start: int, stop: int) -> NDArray[Any]:
        kind, parts = self._channel.data_type, []
        for block, first in zip(self._blocks, self._firsts, strict=False):
            skipped = max(start - first, 0)
            if (count := min(stop - first, block.samples) - skipped) > 0:
                self._raw.seek(block.offset + skipped * block.stride)
                content = self._raw.read((count - 1) * block.stride + kind.size)
                cells = np.ndarray((count, kind.size), np.uint8, content, strides=(block.stride, 1))
                parts.append(kind.from_bytes(cells.ravel(), "<>"[block.big_endian]))
        if self._channel.dtype.kind == "M":
            return np.concatenate([part.as_datetime64() for part in parts])
        return np.asarray(
            self._channel._scale_data(SimpleNamespace(data=np.concatenate(parts), scaler_data={}))
        )


def huge_blocks(raw: IO[bytes], file: Any, channels: list[Any], huge_bytes: int) -> dict[str, Blocks]:
    """By each channel's path; empty where the library's own reading serves."""
    segments = file._reader._segments
    sizes = ((each.next_segment_pos - each.data_position) / max(each.num_chunks, 1) for each in segments)
    if max(sizes) < huge_bytes or any(segment.toc_mask & DAQMX for segment in segments):
        return {}
    found: dict[str, list[_Block]] = {channel.path: [] for channel in channels}
    for segment in segments:
        stored = [each for each in segment.ordered_objects if each.has_data]
        is_interleaved = segment.toc_mask & INTERLEAVED and len(stored) > 1
        row_bytes = sum(each.data_type.size or 0 for each in stored)
        for chunk in range(segment.num_chunks):
            offset = segment.data_position + chunk * sum(each.data_size for each in stored)
            cut = segment.final_chunk_lengths_override if chunk == segment.num_chunks - 1 else None
            for each in stored:
                samples, size = (
                    each.number_values if cut is None else cut.get(each.path, 0),
                    each.data_type.size,
                )
                if each.path in found:
                    stride = row_bytes if is_interleaved else size
                    found[each.path].append(
                        _Block(offset, stride, samples, bool(segment.toc_mask & BIG_ENDIAN))
                    )
                offset += size if is_interleaved else size * samples if size else each.data_size
    return {channel.path: Blocks(raw, channel, found[channel.path]) for channel in channels}
