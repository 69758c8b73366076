"""Apache Parquet."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from twin.readers.memory import arrow_columns
from twin.readers.table import Request, Table, refusing


def read_tables(request: Request) -> list[Iterable[Table]]:
    return [_tables(request)]


def _tables(request: Request) -> Iterator[Table]:
    with (
        refusing("Parquet"),
        pa.OSFile(bytes(request.path)) as raw,
        ParquetFile(raw, buffer_size=1 << 16, pre_buffer=False) as file,
    ):
        rows = request.piece_rows(file.metadata.num_rows, file.metadata.num_columns)
        if rows >= file.metadata.num_rows:
            # A column at a time, so that the samples are never held twice.
            parts = (file.read([name]) for name in dict.fromkeys(file.schema_arrow.names))
            yield arrow_columns(
                pair for part in parts for pair in zip(part.schema, part.columns, strict=True)
            )
            return
        for batch in file.iter_batches(rows, use_threads=False):
            yield arrow_columns(zip(batch.schema, pa.Table.from_batches([batch]).columns, strict=True))
