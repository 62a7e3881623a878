"""The station that commit 608aece stored still opens. That release's other formats are those of `version_1/`.

It is the station of `version_1/`, which that commit saved again with a correction for its log. Never make it anew.
"""

from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

import armsight

STORED = Path(__file__).with_name("version_2")
TAKE = Path(__file__).with_name("version_1") / "take.mp4"
TRUTH = np.loadtxt(TAKE.with_suffix(".csv"), delimiter=",", skiprows=1)


def test_a_station_tracks_and_corrects_its_log(tmp_path):
    logged = TRUTH * [1, *[180 / np.pi] * 7, 1000]
    logged[:, 2] *= -1
    logged[:, 4] -= 8
    np.savetxt(tmp_path / "log.csv", logged, "%.6f", ",", header="time,A1,A2,A3,A4,A5,A6,A7,A8", comments="")
    station = armsight.Station.open(STORED / "station")
    run = armsight.watch(TAKE, station=station, joints=tmp_path / "log.csv", out=tmp_path / "run")
    assert station.insisted_despite == "too little motion"
    assert_allclose(run.frames["encoders"], TRUTH[:, 1:], atol=1e-4)
    assert (run.tracked, run.alarms) == (len(TRUTH), [])
    assert {"Resting", "Seizing"} <= {movement.predicate for movement in run.movements}
