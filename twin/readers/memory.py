"""Columns that are in memory already: Arrow tables, data frames, mappings and arrays."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from twin.errors import InputError
from twin.readers.arrow import as_floats
from twin.readers.cells import kind_of
from twin.readers.table import Column, Table, matrix_columns, warn_left_out


def as_table(data: Any) -> Table:
    try:
        if isinstance(data, Mapping) or hasattr(data, "columns"):
            table = pa.table(data)
            shared = arrow_columns(zip(table.schema, table.columns, strict=True))
            return Table([replace(column, values=column.values.copy()) for column in shared.columns])
        array = np.array(data, float)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"it is not a table of equally long columns of numbers ({error})") from None
    if array.ndim not in (1, 2):
        raise InputError(f"an array must be (samples,) or (samples, channels), not {array.shape}")
    return Table(matrix_columns("", array if len(array) >= array.shape[-1] else array.T))


def arrow_columns(fields: Iterable[tuple[pa.Field, pa.ChunkedArray]]) -> Table:
    found = [(field.name, _column(field, values)) for field, values in fields]
    warn_left_out([name for name, column in found if column is None], "not numbers")
    return Table([column for _, column in found if column is not None])


def _column(field: pa.Field, values: pa.ChunkedArray) -> Column | None:
    if pa.types.is_temporal(field.type):
        from twin.readers.dates import temporal_seconds

        return Column(field.name, temporal_seconds(values), dated=True)
    if field.type in (pa.string(), pa.large_string()):
        texts = values.drop_null()[:1].to_pylist()
        if texts and kind_of(texts[0]) == "date":
            from twin.readers.dates import text_seconds

            return Column(field.name, text_seconds(values.cast(pa.string())), dated=True)
    metadata = field.metadata or {}
    unit = metadata.get(b"unit", metadata.get(b"units", b"")).decode(errors="replace")
    try:
        return Column(field.name, as_floats(values), unit)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
