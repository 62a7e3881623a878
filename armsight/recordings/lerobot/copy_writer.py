"""Write a copy of a data set that has some of its episodes, with changed tables, in the original's version."""

import json
import shutil
from bisect import bisect_left
from collections import defaultdict
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from armsight.errors import ArmsightError
from armsight.recordings.lerobot.data_set import DataSet
from armsight.recordings.lerobot.statistics import Statistics, pooled, statistics_of
from armsight.values import Array

_USUAL_CHUNK = 1000
_REWRITTEN = ("info.json", "stats.json", "episodes.jsonl", "episodes_stats.jsonl", "episodes")
"""The entries of `meta/` that depend on which episodes there are. The others, such as the tasks, are copied."""


def column(table: pa.Table, key: str) -> Array:
    """Read a feature's values, shaped (rows, ...)."""
    return np.array(table[key].to_pylist())


def with_column(table: pa.Table, key: str, values: Array) -> pa.Table:
    """Replace a feature's values, and keep their type."""
    place = table.column_names.index(key)
    return table.set_column(place, table.field(place), pa.array(values.tolist(), table.field(place).type))


class CopyWriter:
    """Takes episodes in rising order within a `with` block, and numbers them anew from 0, as LeRobot needs.

    Videos are copied as they are. A camera that has no files at all is left out, since LeRobot could not load it.

    Args:
        original: The data set.
        folder: An empty folder for the copy.
        new_features: The `dtype`, `shape` and `names` of each feature that the tables gain.
    """

    def __init__(self, original: DataSet, folder: Path, new_features: dict[str, Any]) -> None:
        self._original = original
        self._folder = folder
        self._version = original.info["codebase_version"]
        self._is_v3 = self._version.startswith("v3")
        self._chunk = original.info.get("chunks_size", _USUAL_CHUNK)
        videos = [key for key, about in original.features.items() if about["dtype"] == "video"]
        self._videos = [key for key in videos if any(original.video_file(n, key).exists() for n in original.episodes)]
        absent = set(videos) - set(self._videos)
        self._features = {key: about for key, about in original.features.items() if key not in absent} | new_features
        self._old_statistics = _StoredStatistics(original)
        self._totals: dict[str, Statistics] = {}
        self._kept: list[int] = []
        self._frames = 0
        self._index_rows: list[dict[str, Any]] = []
        self._table_source: Path | None = None
        self._table_count = 0
        self._table_writer: parquet.ParquetWriter | None = None

    def __enter__(self) -> Self:
        meta = self._original.path / "meta"
        (self._folder / "meta").mkdir()
        for file in meta.rglob("*"):
            if file.is_file() and file.relative_to(meta).parts[0] not in _REWRITTEN:
                self._copy(file, self._folder / file.relative_to(self._original.path))
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._close_table()
        if error_type is None:
            self._finish()

    def add(self, episode: int, table: pa.Table) -> int:
        """Add the original's episode of this number, with all the rows that it shall have. Return its new number."""
        number = len(self._kept)
        table = with_column(table, "episode_index", np.full(len(table), number))
        if "index" in table.column_names:
            table = with_column(table, "index", self._frames + np.arange(len(table)))
        source = self._original.table_file(episode)
        if source != self._table_source:
            self._close_table()
            self._table_source = source
            self._table_count += 1
        row = self._index_row(episode, number, len(table))
        copy = DataSet(self._folder, self._original.info, {number: row})
        if self._table_writer is None:
            self._table_writer = parquet.ParquetWriter(_with_folder(copy.table_file(number)), table.schema)
        self._table_writer.write_table(table)
        for camera in self._videos:
            self._copy(self._original.video_file(episode, camera), copy.video_file(number, camera))
        self._kept.append(episode)
        self._frames += len(table)
        self._write_index(row, self._statistics(episode, table))
        return number

    def _index_row(self, episode: int, number: int, length: int) -> dict[str, Any]:
        row = self._original.episodes[episode] | {"episode_index": number, "length": length}
        if self._is_v3:
            row["data/chunk_index"], row["data/file_index"] = divmod(self._table_count - 1, self._chunk)
            index_file = number // _USUAL_CHUNK
            row["meta/episodes/chunk_index"], row["meta/episodes/file_index"] = divmod(index_file, self._chunk)
            row["dataset_from_index"] = self._frames
            row["dataset_to_index"] = self._frames + length
        return row

    def _statistics(self, episode: int, table: pa.Table) -> dict[str, Statistics]:
        """Compute those of the numbers anew, take over those of the pictures, and add both to the totals."""
        found = {key: stored for key, stored in self._old_statistics.of(episode).items() if key in self._features}
        for key, about in self._features.items():
            if about["dtype"].startswith(("float", "int", "uint")):
                values = column(table, key)
                found[key] = statistics_of(values if values.dtype != object else values.astype(float), self._is_v3)
        for key, statistics in found.items():
            self._totals[key] = pooled(self._totals[key], statistics) if key in self._totals else statistics
        return found

    def _write_index(self, row: dict[str, Any], statistics: dict[str, Statistics]) -> None:
        if self._is_v3:
            flat = {f"stats/{key}/{name}": value for key, each in statistics.items() for name, value in each.items()}
            self._index_rows.append(row | flat)
            if len(self._index_rows) == _USUAL_CHUNK:
                self._flush_index()
            return
        self._append("episodes.jsonl", row)
        if self._version != "v2.0":
            self._append("episodes_stats.jsonl", {"episode_index": row["episode_index"], "stats": statistics})

    def _flush_index(self) -> None:
        last = self._index_rows[-1]
        name = f"chunk-{last['meta/episodes/chunk_index']:03d}/file-{last['meta/episodes/file_index']:03d}.parquet"
        parquet.write_table(pa.Table.from_pylist(self._index_rows), _with_folder(self._folder / "meta/episodes" / name))
        self._index_rows = []

    def _finish(self) -> None:
        if not self._kept:
            raise ArmsightError(f"No episode of {self._original.path} is fit to keep, so there is nothing to copy.")
        if self._index_rows:
            self._flush_index()
        count = len(self._kept)
        info = self._original.info | {"features": self._features, "total_episodes": count, "total_frames": self._frames}
        splits = self._original.info.get("splits", {})
        info["splits"] = {name: self._renumbered(span) for name, span in splits.items()}
        if not self._is_v3:
            info["total_videos"] = count * len(self._videos)
            info["total_chunks"] = 1 + (count - 1) // self._chunk
        (self._folder / "meta/info.json").write_text(json.dumps(info, indent=4))
        overall = {key: stored for key, stored in self._old_statistics.overall.items() if key in self._features}
        (self._folder / "meta/stats.json").write_text(json.dumps(overall | self._totals, indent=4))

    def _renumbered(self, span: str) -> str:
        """Bring a split's range of episodes, such as `0:50`, to the new numbers."""
        return ":".join(end and str(bisect_left(self._kept, int(end))) for end in span.split(":"))

    def _append(self, name: str, row: dict[str, Any]) -> None:
        with (self._folder / "meta" / name).open("a") as file:
            file.write(json.dumps(row) + "\n")

    def _copy(self, source: Path, target: Path) -> None:
        """Copy a file once. A link would let a change to the copy reach the original."""
        if not source.is_file():
            raise ArmsightError(f"{source} is missing, so LeRobot could not load the copy. Download it again.")
        if not target.exists():
            shutil.copyfile(source, _with_folder(target))

    def _close_table(self) -> None:
        if self._table_writer:
            self._table_writer.close()
            self._table_writer = None


class _StoredStatistics:
    """The statistics that a data set holds. Version 2.0 has only overall ones, and 2.1 only those of episodes."""

    def __init__(self, data_set: DataSet) -> None:
        meta = data_set.path / "meta"
        overall = meta / "stats.json"
        self.overall: dict[str, Statistics] = json.loads(overall.read_bytes()) if overall.exists() else {}
        lines = meta / "episodes_stats.jsonl"
        written = filter(bytes.strip, lines.read_bytes().splitlines()) if lines.exists() else ()
        self._lines = {json.loads(line)["episode_index"]: line for line in written}
        tables = [parquet.read_table(file) for file in meta.glob("episodes/*/*.parquet")]
        self._rows = {
            episode: (table, row) for table in tables for row, episode in enumerate(table["episode_index"].to_pylist())
        }

    def of(self, episode: int) -> dict[str, Statistics]:
        """Give one episode's, by feature."""
        if episode in self._lines:
            return json.loads(self._lines[episode])["stats"]
        found: dict[str, Statistics] = defaultdict(dict)
        if episode in self._rows:
            table, row = self._rows[episode]
            for name in table.column_names:
                if name.startswith("stats/"):
                    key, _, statistic = name.removeprefix("stats/").rpartition("/")
                    found[key][statistic] = table[name][row].as_py()
        return found


def _with_folder(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file
