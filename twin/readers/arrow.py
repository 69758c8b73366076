"""Arrow's columns as NumPy's."""

import numpy as np
import pyarrow as pa

from twin.signals import Floats


def as_floats(values: pa.ChunkedArray) -> Floats:
    """A copy with NaN for null. By way of a tensor, since `to_numpy` imports pandas, which is slow."""
    if values.type != pa.float64():
        values = values.cast(pa.float64(), safe=False)
    batches = pa.Table.from_arrays([values], ["values"]).to_batches()
    pieces = [np.asarray(batch.to_tensor(null_to_nan=True))[:, 0] for batch in batches if len(batch)]
    return np.concatenate([np.empty(0), *pieces])
