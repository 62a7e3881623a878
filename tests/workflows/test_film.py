import av
import numpy as np
import pytest

from armsight.errors import ArmsightError
from armsight.recordings.labels import read_labels
from armsight.simulation.pictures import Studio
from armsight.simulation.spider import demo_camera, spider
from armsight.workflows.film import film_episode


def test_each_frame_shows_its_own_row_of_the_log(tmp_path):
    video = film_episode(tmp_path, "take", seed=1, seconds=3, fps=10, size=(160, 120))
    log = np.loadtxt(tmp_path / "take.csv", delimiter=",", skiprows=1)
    with av.open(str(video)) as container:
        frames = [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]
    np.testing.assert_allclose([time for time, _ in frames], log[:, 0], atol=1e-4)
    studio = Studio(spider(), demo_camera((160, 120)), noise=0)
    misses = [np.abs(studio.picture(row[1:]).astype(int) - frames[15][1]).mean() for row in log]
    assert np.argmin(misses) == 15
    assert read_labels(tmp_path / "take.labels.csv")[-1].end == 3


def test_an_impossible_frame_rate_leaves_no_file(tmp_path):
    with pytest.raises(ArmsightError, match="frames a second"):
        film_episode(tmp_path, "take", seed=1, seconds=3, fps=0)
    assert not list(tmp_path.iterdir())
