"""Arrow's columns as NumPy's."""

import numpy as np
import pyarrow as pa

from twin.signals import Floats


def as_floats(values: pa.ChunkedArray) -> Floats:
    """With NaN for null, and perhaps in Arrow's own memory. Not by `to_numpy`, which imports pandas."""
    if values.type != pa.float64():
        values = values.cast(pa.float64(), safe=False)
    pieces = [_floats(chunk) for chunk in values.chunks if len(chunk)]
    return pieces[0] if len(pieces) == 1 else np.concatenate([np.empty(0), *pieces])


def _floats(chunk: pa.Array) -> Floats:
    if not chunk.null_count:
        return np.frombuffer(chunk.buffers()[1], float, len(chunk), 8 * chunk.offset)
    return np.array(pa.record_batch([chunk], ["values"]).to_tensor(null_to_nan=True))[:, 0]
