import csv
import json
import shutil
import signal
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import yourdfpy
from hypothesis import given, settings
from hypothesis import strategies as st

from armsight.agent.run_format import is_complete_run
from armsight.agent.run_frames import FrameCodec
from armsight.agent.run_reader import Run
from armsight.agent.run_writer import RunWriter
from armsight.errors import ArmsightError
from armsight.ownership import MANIFEST
from armsight.simulation.spider import write_spider
from armsight.values import Ending, Interpretation, LinkEstimate, Movement
from tests.visualization.simulated_run import COVERED, Truth, make_scene

VIDEO = Path("film.mp4")


@pytest.fixture(scope="module")
def truth():
    return Truth(make_scene())


@pytest.fixture(scope="module")
def frames(truth):
    return list(truth.interpretations())


@pytest.fixture(scope="module")
def whole(truth, tmp_path_factory):
    return truth.write(tmp_path_factory.mktemp("runs") / "whole", VIDEO)


@pytest.fixture
def run(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "run")


def write(folder, scene, frames, *, interrupt=False, source=VIDEO, **options):
    with RunWriter(folder, scene, source, **options) as writer:
        for seen in frames:
            writer.add(seen)
        if interrupt:
            raise KeyboardInterrupt
        writer.finish(Ending())


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rows(folder):
    with (folder / "postures.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_postures_hold_the_settled_word_and_not_the_first_guess(truth, frames, whole):
    table, names = rows(whole), truth.scene.arm.joint_names
    assert list(table[0])[: 3 + len(names)] == ["time", "status", "predicate", *names]
    for row, time, joints in zip(table, truth.times, truth.joints, strict=True):
        assert float(row["time"]) == pytest.approx(time)
        if COVERED[0] <= time < COVERED[1]:
            assert (row["status"], row["predicate"], row["reason"]) == ("lost", "Unknown", "The lens is covered.")
            assert {row[name] for name in (*names, "tool_x")} == {""}
        else:
            assert (row["status"], row["predicate"]) == ("tracking", truth.movement_at(time).predicate)
            assert [float(row[name]) for name in names] == pytest.approx(joints, abs=1e-6)
    assert any(row["predicate"] != seen.predicate for row, seen in zip(table, frames, strict=True))


def test_the_tool_is_where_another_library_puts_it(truth, whole, tmp_path):
    model, row = yourdfpy.URDF.load(write_spider(tmp_path), load_meshes=False), rows(whole)[33]
    model.update_cfg({name: float(row[name]) for name in truth.scene.arm.joint_names})
    assert [float(row[f"tool_{axis}"]) for axis in "xyz"] == pytest.approx(model.get_transform("tool")[:3, 3], abs=1e-5)


def test_each_movement_and_fault_has_one_line(truth, whole):
    said = lines(whole / "predicates.jsonl")
    assert [line["predicate"] for line in said] == [movement.predicate for movement in truth.movements]
    assert [line["end"] for line in said] == pytest.approx([movement.end for movement in truth.movements], abs=1e-6)
    assert Run(whole).faults == [truth.fault]


def test_overlapping_faults_keep_their_order_and_an_open_one_is_kept(truth, frames, tmp_path):
    first, second = (replace(truth.fault, id=id, end=None, size=np.nan) for id in (1, 2))
    news = [first, second, replace(second, end=10.0, message="Short.")]
    write(tmp_path, truth.scene, [replace(seen, faults=(fault,)) for seen, fault in zip(frames, news, strict=False)])
    told = [(line["id"], line["end"], line["size"]) for line in lines(tmp_path / "faults.jsonl")]
    assert told == [(1, None, None), (2, 10.0, None)]


@pytest.mark.parametrize("with_encoders", [False, True])
def test_no_faults_is_an_empty_file_only_where_encoders_were_checked(truth, frames, tmp_path, with_encoders):
    write(tmp_path, truth.scene, frames[:3], with_encoders=with_encoders)
    assert contents(tmp_path).get(Path("faults.jsonl")) == (b"" if with_encoders else None)


def test_every_frame_comes_back(frames, whole):
    run = Run(whole)
    assert run.complete and is_complete_run(whole) and len(run) == len(frames)
    for index, seen in enumerate(frames):
        back = run.interpretation(index)
        for name in ("time", "status", "reason", "predicate", "unit", "unchecked"):
            assert getattr(back, name) == getattr(seen, name)
        assert [link.link for link in back.links] == [link.link for link in seen.links]
        if seen.posture:
            assert back.posture.deviations == pytest.approx(seen.posture.deviations)
            assert np.r_[back.prediction, back.encoders] == pytest.approx(np.r_[seen.prediction, seen.encoders])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.none() | st.tuples(st.floats(-300, 600), st.floats(-300, 600))), max_size=4), st.text())
def test_contours_keep_their_breaks_and_a_fiftieth_of_a_pixel(truth, snakes, reason):
    codec, contours = (
        FrameCodec(truth.scene),
        [np.array([p or (np.nan,) * 2 for p in s]).reshape(-1, 2) for s in snakes],
    )
    links = [LinkEstimate(link.name, (1, 2), 0.5, c) for link, c in zip(truth.scene.arm.links, contours, strict=False)]
    back = codec.decode(*codec.encode(Interpretation(0, "lost", reason, links=tuple(reversed(links)))))
    assert back.reason == reason
    for link, contour in zip(back.links, contours, strict=True):
        np.testing.assert_allclose(link.contour_px, contour, atol=0.02, rtol=0)


def test_the_same_frames_give_the_same_bytes(truth, whole, tmp_path):
    assert contents(truth.write(tmp_path / "deeper/again", VIDEO)) == contents(whole)


def test_a_word_is_no_formula(truth, frames, tmp_path):
    write(tmp_path, truth.scene, [replace(frames[0], movements=(Movement('=1+1,"ü"', 0, None),))])
    assert rows(tmp_path)[0]["predicate"] == '\'=1+1,"ü"'
    assert Run(tmp_path).movements[0].predicate == '=1+1,"ü"'


def test_memory_does_not_grow_even_if_nothing_is_ever_settled(truth, frames, tmp_path):
    with RunWriter(tmp_path, truth.scene, VIDEO) as writer:
        writer.add(frames[0])
        tracemalloc.start()
        for index in range(1, 1500):
            writer.add(replace(frames[0], time=index / 30))
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    assert held < 300_000 and len(rows(tmp_path)) == 1500


def test_an_interrupted_run_has_all_its_frames_and_a_rerun_needs_no_replace(truth, frames, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, truth.scene, frames[:100], interrupt=True)
    run = Run(tmp_path)
    assert not run.complete and not is_complete_run(tmp_path) and len(run) == len(rows(tmp_path)) == 100
    assert lines(tmp_path / "predicates.jsonl")[-1]["end"] == 9.9 and run.faults[0].end is None
    write(tmp_path, truth.scene, frames[:5])
    assert is_complete_run(tmp_path)


def killed_at_frame_100(folder):
    truth = Truth(make_scene())
    with RunWriter(Path(folder), truth.scene, VIDEO) as writer:
        for seen in islice(truth.interpretations(), 100):
            writer.add(seen)
        signal.raise_signal(signal.SIGKILL)


def test_a_killed_run_can_be_read_and_rerun(truth, frames, tmp_path):
    code = "import sys, tests.agent.test_runs as tests; tests.killed_at_frame_100(sys.argv[1])"
    assert subprocess.run([sys.executable, "-c", code, tmp_path], cwd=Path(__file__).parents[2]).returncode == -9
    run = Run(tmp_path)
    assert not run.complete and len(run) == 100 and run.movements[-1].end == 9.9 and len(run.faults) == 1
    write(tmp_path, truth.scene, frames[:5])
    assert is_complete_run(tmp_path)


@pytest.mark.parametrize("name", ["frames.bin", "contours.bin"])
def test_a_file_that_was_cut_gives_the_frames_before_the_cut(run, name):
    (run / name).write_bytes((data := (run / name).read_bytes())[: len(data) // 3 + 1])
    cut = Run(run)
    assert not cut.complete and 20 < len(cut) < 70 and cut.interpretation(len(cut) - 1).time == cut.times[-1]


def test_failing_before_any_frame_leaves_nothing(truth, tmp_path):
    with pytest.raises(ArmsightError, match="has no frames"):
        write(tmp_path / "new/run", truth.scene, [])
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, truth.scene, [], interrupt=True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("complete", [True, False])
@pytest.mark.parametrize("count", [0, 5])
def test_an_interrupted_rerun_keeps_the_earlier_run(truth, frames, run, complete, count):
    (run / "run.json").write_text(json.dumps(json.loads((run / "run.json").read_text()) | {"complete": complete}))
    before = contents(run.parent)
    with pytest.raises(KeyboardInterrupt):
        write(run, truth.scene, frames[:count], interrupt=True, replace=complete)
    with RunWriter(run, truth.scene, VIDEO, replace=complete) as never_finished:
        never_finished.add(frames[0])
    assert contents(run.parent) == before


def test_only_a_run_is_replaced_and_only_when_asked(truth, frames, run):
    with pytest.raises(ArmsightError, match="replace=True"):
        write(run, truth.scene, frames[:5])
    with pytest.raises(ArmsightError, match="never replaced"):
        write(run.parent, truth.scene, frames[:5], replace=True)
    with pytest.raises(ArmsightError, match="would be replaced"):
        write(run, truth.scene, frames[:5], replace=True, source=run / "annotated.mp4")
    write(run, truth.scene, frames[:5], replace=True)
    assert len(Run(run)) == 5 and list(run.parent.iterdir()) == [run]


def test_an_interrupted_run_of_another_recording_is_replaced_only_when_asked(truth, frames, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, truth.scene, frames[:100], interrupt=True)
    with pytest.raises(ArmsightError, match="replace=True"):
        write(tmp_path, truth.scene, frames[:5], source=Path("another.mp4"))
    assert len(Run(tmp_path)) == 100


@pytest.mark.parametrize("has_manifest", [True, False])
def test_a_new_run_leaves_the_users_files_and_none_of_the_earlier_runs(truth, frames, run, has_manifest):
    if not has_manifest:
        (run / MANIFEST).unlink()
        (run / "links.csv").unlink()  # Such a run is of version 1.
    (run / "only-copy.mp4").write_text("mine")
    assert (run / "faults.jsonl").exists()
    write(run, truth.scene, frames[:5], replace=True, source=run / "only-copy.mp4")
    assert (run / "only-copy.mp4").read_text() == "mine"
    assert not Run(run).faults and not list(run.glob("*.kept.*"))


def test_a_run_that_is_being_written_can_be_read_but_not_taken_over(truth, frames, tmp_path):
    with RunWriter(tmp_path / "run", truth.scene, VIDEO) as writer:
        writer.add(frames[0])
        with pytest.raises(ArmsightError, match="Another watch"):
            write(tmp_path / "run", truth.scene, frames[:5], replace=True)
        assert len(Run(tmp_path / "run")) == 1
        writer.finish(Ending())
    assert is_complete_run(tmp_path / "run") and len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", None, "is not a run"),
        ("run.json", b"[1", "damaged"),
        ("run.json", b"[1]", "damaged"),
        ("run.json", b'{"kind": "run", "version": 99}', "version 99"),
        ("scene.npz", b"", "damaged"),
        ("frames.bin", None, "is missing"),
        ("frames.bin", b"", "holds no frame"),
        ("predicates.jsonl", b'{"predicate": "Resting"}\n', "line 1"),
        ("faults.jsonl", b"\xff\n", "line 1"),
    ],
)
def test_damage_is_named(run, name, content, message):
    (run / name).unlink() if content is None else (run / name).write_bytes(content)
    with pytest.raises(ArmsightError, match=message):
        Run(run)


def test_the_video_is_found_when_it_moves_with_the_run_and_another_is_not_taken_for_it(truth, frames, tmp_path):
    (video := tmp_path / "a/films/film.mp4").parent.mkdir(parents=True)
    video.write_bytes(b"video")
    write(tmp_path / "a/run", truth.scene, frames[:2], source=video)
    moved = (tmp_path / "a").rename(tmp_path / "b")
    assert Run(moved / "run").find_source() == moved / "films/film.mp4"
    (moved / "films/film.mp4").write_bytes(b"another video")
    assert Run(moved / "run").find_source() is None
