import json
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pyarrow import parquet

from armsight.errors import ArmsightError, OutputExistsError
from armsight.recordings.footage import open_footage
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.sources import Source
from armsight.recordings.lerobot.data_set import DataSet
from armsight.recordings.lerobot.statistics import pooled, statistics_of
from armsight.values import Movement
from armsight.workflows.export.corrected_copy import CorrectedEpisode, write_corrected_copy
from tests.recordings.samples import NAMES, arm, index_of, motion, picture, write_lerobot

TIMES = np.arange(12) / 10
DELAY_S = 0.15
DEGREE = np.pi / 180
GAINS = np.array([DEGREE, -DEGREE, DEGREE, DEGREE, 0.0004])
OFFSETS = np.array([0, 1.6, -0.1, 0, 0])
READING = LogReading(
    given=tuple(Source(column=name) for name in NAMES),
    units=(DEGREE, DEGREE, DEGREE, DEGREE, None),
    found=tuple(Source(column=n, gain=g, offset=o) for n, g, o in zip(NAMES, GAINS, OFFSETS, strict=True)),
)


def truth(episode, times):
    return motion(times + episode)


def logged(episode):
    return (truth(episode, TIMES - DELAY_S) - OFFSETS) / GAINS


def found(episode):
    seen = truth(episode, TIMES[::2])
    seen[3] = np.nan
    movements = (Movement("Seizing", 0, 0.45), Movement("Grasping", 0.45, 1.1))
    return CorrectedEpisode(episode, READING, DELAY_S, TIMES[::2], seen, movements)


def data_set(path, version="v2.1", dtype="video", action=lambda state: state + 1):
    episodes = [(logged(number), [picture(12 * number + frame) for frame in range(12)]) for number in range(3)]
    write_lerobot(path, version, episodes, dtype=dtype, cameras=("front", "lost") if dtype == "video" else ("front",))
    for folder in list(path.rglob("*.lost")):
        shutil.rmtree(folder)
    for file in path.glob("data/*/*.parquet"):
        table = parquet.read_table(file)
        actions = action(np.array(table["observation.state"].to_pylist()))
        table = table.append_column("action", pa.array(actions.tolist()))
        parquet.write_table(table.append_column("index", pa.array(range(len(table)))), file)
    info = json.loads((path / "meta/info.json").read_text())
    info["features"] |= {"action": {"dtype": "float32", "names": NAMES}}
    info["splits"] = {"train": "0:2", "test": "2:3"}
    (path / "meta/info.json").write_text(json.dumps(info))
    return path


def rows(path, key):
    tables = map(parquet.read_table, sorted(path.glob("data/*/*.parquet")))
    return np.array([value for table in tables for value in table[key].to_pylist()])


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(("version", "dtype"), [("v2.0", "video"), ("v2.1", "image"), ("v3.0", "video")])
def test_the_copy_has_the_true_angles_at_its_frames(tmp_path, version, dtype):
    original = data_set(tmp_path / "set", version, dtype)
    before = contents(original)
    copy = tmp_path / "copy"
    write_corrected_copy(original, copy, map(found, [0, 2]), arm=arm())
    assert contents(original) == before

    state = rows(copy, "observation.state")
    assert_allclose(state[12:22, :4], np.degrees(truth(2, TIMES[:10])[:, :4]), atol=0.2)
    assert_allclose(state[12:22, 4], truth(2, TIMES[:10])[:, 4] / GAINS[4], atol=0.1)
    assert_allclose(rows(copy, "action") - state, np.tile([1, -1, 1, 1, 1], (24, 1)), atol=1e-3)
    seen = rows(copy, "armsight.seen_joints")
    assert_allclose(seen[12:17], truth(2, TIMES[:5]), atol=0.02)
    assert np.isnan(seen[17:20]).all()
    assert rows(copy, "armsight.predicate")[12:].tolist() == ["Seizing"] * 5 + ["Grasping"] * 7
    assert rows(copy, "index").tolist() == list(range(24))
    assert [index_of(image) for _, image in open_footage(copy, episode=1).frames()] == list(range(24, 36))

    opened = DataSet.open(copy)
    assert list(opened.episodes) == [0, 1]
    assert opened.cameras() == ["observation.images.front"]
    assert opened.info["splits"] == {"train": "0:1", "test": "1:2"}
    statistics = json.loads((copy / "meta/stats.json").read_text())
    assert_allclose(statistics["observation.state"]["std"], state.std(axis=0))
    assert_allclose(statistics["armsight.seen_joints"]["mean"], np.nanmean(seen, axis=0))
    record = json.loads((copy / "meta/armsight.json").read_text())["episodes"][1]
    assert record["original_index"] == 2
    assert record["conversions"]["shoulder"] == pytest.approx({"gain": -1, "offset": np.degrees(1.6)})


def test_actions_that_are_steps_get_no_offset(tmp_path):
    original = data_set(tmp_path / "set", action=lambda state: np.gradient(state, axis=0))
    write_corrected_copy(original, tmp_path / "copy", [replace(found(0), delay_s=0.2)], arm=arm())
    assert_allclose(rows(tmp_path / "copy", "action")[:10], rows(original, "action")[2:12])


def test_nothing_is_overwritten_or_left_half_written(tmp_path):
    original = data_set(tmp_path / "set")
    copy = tmp_path / "copy"
    for out in (original, original / "copy", tmp_path):
        with pytest.raises(ArmsightError, match="never changed"):
            write_corrected_copy(original, out, [found(0)], arm=arm(), replace=True)
    with pytest.raises(ArmsightError, match="No episode"):
        write_corrected_copy(original, copy, [], arm=arm())
    assert list(tmp_path.iterdir()) == [original]

    write_corrected_copy(original, copy, map(found, range(3)), arm=arm())
    with pytest.raises(OutputExistsError):
        write_corrected_copy(original, copy, [found(1)], arm=arm())
    write_corrected_copy(original, copy, [found(1)], arm=arm(), replace=True)
    assert len(rows(copy, "index")) == 12
    assert len(list(copy.rglob("*.mp4"))) == 1


def test_pooled_statistics_are_those_of_all_the_rows():
    values = np.random.default_rng(0).normal(np.arange(50)[:, None], 3, (50, 4))
    total = statistics_of(np.full((3, 4), np.nan), False)
    for part in np.split(values, [1, 8, 30]):
        total = pooled(total, statistics_of(part, False))
    for name in ("min", "max", "mean", "std"):
        assert_allclose(total[name], getattr(values, name)(axis=0))
    assert total["count"] == [50]
