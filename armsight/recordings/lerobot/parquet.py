"""The Parquet files of a data set. PyArrow is slow to import, so it is imported only when one is read."""

from pathlib import Path
from typing import Any

import numpy as np

from armsight.errors import ArmsightError
from armsight.recordings import kinds
from armsight.values import Array

_BUFFER_BYTES = 2**20
"""A table that holds pictures is read in pieces, and never a whole column at once."""


def open_parquet(file: Path) -> Any:
    """Open a file as PyArrow's `ParquetFile`."""
    return _parquet_module(file).ParquetFile(file, buffer_size=_BUFFER_BYTES)


def read_index(file: Path) -> list[dict[str, Any]]:
    """Read what a file of a version 3 index says of each episode, without its statistics."""
    with open_parquet(file) as table:
        return table.read([name for name in table.schema_arrow.names if not name.startswith("stats/")]).to_pylist()


def read_episode(file: Path, episode: int, columns: list[str]) -> Any:
    """Read some columns of one episode's rows, as an Arrow table."""
    table = _parquet_module(file).read_table(file, columns=columns, filters=[("episode_index", "=", episode)])
    if not len(table):
        raise ArmsightError(f"{file} has no rows of episode {episode}. Download the data set again.")
    return table


def times_of(table: Any) -> Array:
    """Give the seconds from the first of an episode's rows to each."""
    stamps = np.array(table["timestamp"].to_pylist(), float).ravel()
    return stamps - stamps[0]


def _parquet_module(file: Path) -> Any:
    kinds.check_file(file)
    from pyarrow import parquet

    return parquet
