"""2D links from another tracker, through a file and through a server."""

from dataclasses import replace

import numpy as np
import pytest

import armsight
from armsight.recordings.link_table import read_links


@pytest.fixture(scope="module")
def station(taught):
    return armsight.Station.open(taught.station)


def write_links(path, station, log, pixels_a_unit=1):
    """Write the logged links' points as docs/arsom.md says to find them. None is seen in frames 30 to 34."""
    pixels = station.camera.project_from_base(station.arm.moving_link_centres(log.joints[:60])) / pixels_a_unit
    pixels[30:35] = np.nan
    header = ",".join(["time", *(f"{link.name}.{axis}" for link in station.arm.links[1:] for axis in "xy")])
    np.savetxt(path, np.column_stack([log.times[:60], pixels.reshape(60, -1)]), "%.3f", ",", header=header, comments="")
    return path


def test_a_file_and_a_server_give_the_logged_postures(taught, station, serve, tmp_path):
    log = armsight.read_joint_log(taught.log, station.arm)
    path = write_links(tmp_path / "points.csv", station, log)
    run = armsight.describe(path, station=taught.station, out=tmp_path / "run", forecast=0.5)
    table = run.table()
    is_lost = np.array(table["status"]) == "lost"
    assert np.flatnonzero(is_lost).tolist() == [30, 31, 32, 33, 34]
    tools = np.column_stack([table[f"tool_{axis}"] for axis in "xyz"])
    assert np.linalg.norm(tools - station.arm.tool_pose(log.joints[:60])[:, :3, 3], axis=1)[~is_lost].mean() < 0.01
    assert np.isfinite(np.array(table["forecast_x"])[2:30]).all()

    with serve(station=station).link_agent(forecast=0.5) as remote:
        seen = [remote.interpret(links, time) for time, links in read_links(path, station.arm, [""])]
        told = [movement for one in (*seen, remote.finish()) for movement in one.movements if movement.end is not None]
    np.testing.assert_allclose(seen[-1].posture.joints, run.interpretation(59).posture.joints, atol=1e-3)
    assert [movement.predicate for movement in told] == [movement.predicate for movement in run.movements]
    assert seen[-1].forecast.seconds == 0.5


def test_nothing_is_written_for_shares_of_the_picture_or_an_older_station(taught, station, tmp_path):
    path = write_links(tmp_path / "points.csv", station, armsight.read_joint_log(taught.log, station.arm), 400)
    with pytest.raises(armsight.ArmsightError, match="Give pixels"):
        armsight.describe(path, station=station, out=tmp_path / "run")
    older = replace(station, arsom=replace(station.arsom, path_units=None))
    with pytest.raises(armsight.ArmsightError, match="Teach it again"):
        armsight.describe(path, station=older, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
