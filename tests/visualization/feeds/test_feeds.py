import csv
import shutil
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armsight.errors import ArmsightError
from armsight.recordings.footage import open_footage
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.recordings.labels import read_labels
from armsight.visualization.feeds.corrections import Corrections
from armsight.visualization.feeds.frame_cache import FrameCache
from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.feeds.replay import Replay
from tests.visualization.simulated_run import COVERED


def test_the_viewer_says_the_same_word_as_postures_csv(replay, run):
    with (run / "postures.csv").open(newline="") as file:
        words = [row["predicate"] for row in csv.DictReader(file)]
    assert [replay.moment(index).seen.predicate for index in range(len(words))] == words


def test_a_lost_frame_keeps_the_last_posture_apart_and_breaks_the_trail(replay, truth):
    moment = replay.moment(replay.index_at(COVERED[0] + 0.5))
    assert moment.seen.posture is None and moment.joints == pytest.approx(truth.joints[59])
    assert np.isnan(moment.trail[-6:]).all() and np.isfinite(moment.trail[:-6]).all()


def test_pictures_come_in_any_order(run):
    footage = open_footage(run.parent / "film.mp4")
    frames = list(footage.frames())
    with closing(FrameCache(footage)) as cache:
        for index in (0, 1, 1, 9, 8, 139, 40, 100, 0):
            assert np.array_equal(cache.at(frames[index].time), frames[index].image)
        with pytest.raises(ArmsightError, match="ends before"):
            cache.at(15)
        assert np.array_equal(cache.at(0.3), frames[3].image)


def test_a_video_that_has_moved_can_be_named_but_not_another(truth, run, tmp_path):
    truth.write(tmp_path / "run", video := shutil.copy(run.parent / "film.mp4", tmp_path / "gone.mp4"))
    video.rename(tmp_path / "here.mp4")
    assert "--video" in Replay(tmp_path / "run").no_picture
    assert Replay(tmp_path / "run", tmp_path / "here.mp4").labels_path == tmp_path / "here.labels.csv"
    with VideoWriter(tmp_path / "square.mp4", 64, 64, 10) as video:
        video.write(np.zeros((64, 64, 3), np.uint8))
    with pytest.raises(ArmsightError, match="64x64"):
        Replay(tmp_path / "run", tmp_path / "square.mp4")


def test_playing_keeps_time_at_any_speed_and_stops_at_the_end(replay):
    playhead = Playhead(replay)
    playhead.toggle()
    playhead.change_speed(2)
    playhead.advance(0.5)
    assert playhead.time == 2
    playhead.advance(60)
    assert (playhead.index, playhead.playing) == (139, False)
    playhead.toggle()
    assert (playhead.index, playhead.playing) == (0, True)


def test_skipping_visits_every_movement_both_ways(replay, truth):
    playhead, words = Playhead(replay), [movement.predicate for movement in truth.movements]
    for direction, expected in ((1, range(1, len(words))), (-1, range(len(words) - 2, -1, -1))):
        for index in expected:
            playhead.skip_movement(direction)
            assert 0 <= playhead.time - truth.movements[index].start < 0.1


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 99), st.sampled_from(["start", "end"]), st.floats(-5, 20) | st.floats())))
def test_no_correction_makes_movements_overlap_or_vanish_and_all_can_be_undone(run, moves):
    feed = Replay(run)
    feed.set_spans(original := feed.movements[1:4] + feed.movements[5:], ())
    corrections = Corrections(feed)
    for index, side, time in moves:
        corrections.move(index % len(original), side, time)
        assert all(0 <= movement.start < movement.end <= feed.duration for movement in feed.movements)
        assert all(a.end <= b.start for a, b in pairwise(feed.movements))
    for _ in moves:
        corrections.undo()
    assert feed.movements == original and not corrections.unsaved


def test_corrected_labels_are_what_teach_reads(run, truth, tmp_path):
    replay = Replay(shutil.copytree(run, tmp_path / "run"))
    corrections = Corrections(replay)
    corrections.rename(1, "  =Reach,  far ")
    corrections.rename(2, "unknown")
    corrections.move(0, "end", 0.5)
    replay.save_labels(tmp_path / "film.labels.csv")
    first, second, third, *_ = read_labels(tmp_path / "film.labels.csv")
    assert first == replace(truth.movements[0], end=0.5)
    assert (second.predicate, second.start) == ("=Reach, far", 0.5)
    assert third.start == pytest.approx(truth.movements[3].start, abs=1e-4)


def test_corrections_of_another_recording_are_not_shown(run, truth, tmp_path):
    replay = Replay(shutil.copytree(run, tmp_path / "run"))
    Corrections(replay).rename(1, "Wiping")
    replay.save_labels(tmp_path / "film.labels.csv")
    assert Replay(tmp_path / "run").movements[1].predicate == "Wiping"
    truth.write(tmp_path / "run", tmp_path / "other.mp4")
    other = Replay(tmp_path / "run")
    assert other.movements == other.run.movements and "another recording" in other.notice
