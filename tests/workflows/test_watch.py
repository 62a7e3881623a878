import csv
import signal
from itertools import islice

import numpy as np
import pytest

from armsight.agent.run_reader import Run
from armsight.recordings.footage import open_footage
from armsight.workflows.watch import watch
from tests.recordings.footage.test_video_decoder import damage
from tests.recordings.samples import write_video


def rows(run):
    return list(csv.DictReader((run / "postures.csv").read_text().splitlines()))


def test_a_gap_is_marked_and_the_rest_is_watched(taught, tmp_path):
    images = [frame.image for frame in islice(open_footage(taught.video).frames(), 24)]
    options = {"x264-params": "keyint=6:scenecut=0:bframes=0", "crf": "16"}
    damage(video := write_video(tmp_path / "a.mp4", np.arange(24) / 10, images, options=options), 8)
    watch(video, station=taught.station, out=tmp_path / "run")
    table = rows(tmp_path / "run")
    assert [number for number, row in enumerate(table) if "damaged" in row["reason"]] == [8, 9, 10, 11]
    assert (table[9]["status"], table[23]["status"]) == ("lost", "tracking")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_every_frame_in_every_file(taught, tmp_path, number):
    def signal_after_20_frames(stage, share):
        if round(share * footage.count) == 20:
            signal.raise_signal(number)

    footage = open_footage(taught.video)
    earlier = signal.signal(number, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            watch(taught.video, station=taught.station, out=tmp_path, video=True, progress=signal_after_20_frames)
    finally:
        signal.signal(number, earlier)
    run = Run(tmp_path)
    assert len(run) == len(rows(tmp_path)) == open_footage(tmp_path / "annotated.mp4").count == 20
    assert not run.complete and '"end": null' not in (tmp_path / "predicates.jsonl").read_text()
