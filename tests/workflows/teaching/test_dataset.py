from pathlib import Path

import av
import numpy as np
import pytest

from armsight.perception.frame.rectifier import Rectifier
from armsight.recordings.footage.video_file import VideoFile
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.recording import Recording
from armsight.simulation.spider import demo_camera
from armsight.values import no_progress
from armsight.workflows.teaching.dataset import BLOCKS, MOST_READ, MOST_SAMPLES, TeachingSet
from tests.calibration.scenes import Frames

WIDTH = 160
HEIGHT = 120
UNCHANGED = Rectifier(demo_camera((WIDTH, HEIGHT)), 1.0)


def recording_of(footage):
    """Its one joint is the time."""
    times = np.arange(0, footage.duration + 0.2, 0.1)
    return Recording(footage.name, footage, JointLog(times, times[:, None]))


def write_counting_video(path: Path, stamps):
    """Each frame's grey level is twice its stamp, in thirtieths of a second. It has B-frames."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"g": "20", "bf": "2", "b_strategy": "0", "crf": "5"})
        stream.width = WIDTH
        stream.height = HEIGHT
        for stamp in stamps:
            frame = av.VideoFrame.from_ndarray(np.full((HEIGHT, WIDTH, 3), 2 * stamp, np.uint8))
            frame.pts = int(stamp)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


@pytest.mark.parametrize(("suffix", "span"), [("mp4", None), ("mp4", (1.0, 2.5)), ("mkv", (1.0, 2.5)), ("ts", None)])
def test_each_sample_has_the_joints_of_its_own_frame(tmp_path, suffix, span):
    path = tmp_path / f"take.{suffix}"
    write_counting_video(path, np.delete(np.arange(100), [7, 41, 42]))
    footage = VideoFile(path, span)
    assert footage.listed_times() == pytest.approx(footage.times(), abs=2e-6)
    samples, _ = TeachingSet.of([recording_of(footage)]).samples(UNCHANGED, no_progress)
    assert len(samples) == (43 if span else 97)
    for sample in samples:
        assert sample.image.mean() == pytest.approx(60 * (sample.joints[0] + (span[0] if span else 0)), abs=1.5)


@pytest.mark.parametrize("episodes", [1, 50])
def test_of_an_hour_of_video_only_stretches_are_read_and_they_cover_it_all(episodes):
    pictures = list(np.random.default_rng(0).integers(100, 106, (3, HEIGHT, WIDTH, 3), np.uint8))
    footages = [Frames(f"take{number}", pictures * (36_000 // episodes), 30) for number in range(episodes)]
    dataset = TeachingSet.of([recording_of(footage) for footage in footages])
    listed = sum(footage.decoded for footage in footages)
    samples, noise = dataset.samples(UNCHANGED, no_progress)
    assert sum(footage.decoded for footage in footages) - listed < 1.1 * MOST_READ
    assert 0.9 * MOST_SAMPLES < len(samples) <= MOST_SAMPLES
    length = 3600 / episodes
    places = np.array([(sample.recording * length + sample.joints[0]) / 3600 for sample in samples])
    assert len(np.unique((BLOCKS * places).astype(int))) == BLOCKS
    assert len({int(4 * sample.joints[0] / length) for sample in samples}) == 4
    assert noise > 1
