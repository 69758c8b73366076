"""Apache Parquet."""

from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from twin.errors import InputError
from twin.readers.memory import arrow_columns
from twin.readers.table import Table, check_size


def read_table(path: Path) -> Table:
    try:
        with path.open("rb") as raw, ParquetFile(raw) as file:
            check_size(file.metadata.num_rows * file.metadata.num_columns)
            # A column at a time, so that the samples are never held twice.
            parts = (file.read([name]) for name in dict.fromkeys(file.schema_arrow.names))
            return arrow_columns(
                pair for part in parts for pair in zip(part.schema, part.columns, strict=True)
            )
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"it is not a whole Parquet file ({error})") from None
