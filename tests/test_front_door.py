"""The package as a program uses it: one import, strings for paths, and keywords in its messages."""

import csv
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import armsight
from armsight.cli import app
from tests.recordings.samples import write_lerobot

STORED = Path(__file__).parent / "stored/version_1"
TAKE = str(STORED / "take.mp4")
STATION = str(STORED / "station")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("front") / "run--replace `out`"
    return armsight.watch(TAKE, station=STATION, joints=str(STORED / "take.csv"), out=str(out))


def python(*words, **keywords):
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, **keywords)


def test_every_public_name_loads_but_only_when_it_is_used():
    assert all(getattr(armsight, name).__name__ == name for name in armsight.__all__)
    assert (
        python("-c", "import sys, armsight; armsight.ArmsightError; sys.exit('numpy' in sys.modules)").returncode == 0
    )


def test_the_command_tells_the_version():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"armsight {armsight.__version__}\n"


def test_a_run_with_a_sound_log_passes(run):
    assert run.complete
    assert run.tracked == len(run) == 24
    assert run.verdict == "passed"


def test_a_message_names_the_keyword_or_the_flag_and_leaves_the_path_alone(run):
    with pytest.raises(armsight.OutputExistsError) as refused:
        armsight.watch(TAKE, station=STATION, out=run.folder)
    assert str(refused.value) == f"{run.folder} exists already. Choose another `out`, or pass `replace=True`."
    sent = pickle.loads(pickle.dumps(refused.value))
    assert (sent.path, str(sent)) == (run.folder, str(refused.value))

    done = CliRunner().invoke(app, ["watch", TAKE, "--station", STATION, "--out", str(run.folder)])
    assert str(done.exception) == f"{run.folder} exists already. Choose another --out, or pass --replace."


def test_a_table_holds_what_postures_csv_does_and_the_encoders(run, tmp_path):
    covered = armsight.Station.open(STATION).agent()
    with armsight.RunWriter(str(tmp_path), run.scene, TAKE) as writer:
        for time, image in armsight.read_frames(TAKE):
            writer.add(covered.interpret(image if time < 2 else 0 * image, time))
        writer.finish(covered.finish())
    table = armsight.Run(str(tmp_path)).table()
    rows = list(csv.DictReader((tmp_path / "postures.csv").read_text().splitlines()))
    assert table.column_names == list(rows[0])
    assert set(table["status"].to_pylist()) == {"tracking", "lost"}
    for found, written in zip(table.to_pylist(), rows, strict=True):
        for name, value in found.items():
            if isinstance(value, float):
                assert value == pytest.approx(float(written[name]), abs=2e-6)
            else:
                assert (value or "") == written[name]

    logged = np.genfromtxt(STORED / "take.csv", delimiter=",", names=True)
    joint = run.scene.arm.joint_names[1]
    expected = np.interp(run.times, logged["time"], logged[joint])
    assert run.table()[f"{joint}_encoder"].to_numpy() == pytest.approx(expected, abs=1e-4)


def test_a_data_set_names_its_episodes_and_one_can_be_chosen_by_number(run, tmp_path):
    images = [image for _, image in armsight.read_frames(TAKE)]
    episodes = [(run.frames["encoders"][:count], images[:count]) for count in (3, 5)]
    data_set = write_lerobot(tmp_path / "set", "v3.0", episodes, names=run.scene.arm.joint_names)
    with pytest.raises(armsight.ChoiceError, match="watch_many") as refused:
        armsight.watch(data_set, station=STATION, out=tmp_path / "run")
    assert (refused.value.keyword, refused.value.choices) == ("episodes", ("0", "1"))
    assert len(armsight.watch(data_set, station=STATION, out=tmp_path / "run", episodes=1)) == 5


def test_a_script_with_no_main_guard_watches_many_and_runs_once(tmp_path):
    shutil.copy(TAKE, tmp_path / "a.mp4")
    (tmp_path / "script.py").write_text(
        "import armsight\n"
        "print('begun')\n"
        f"print(len(armsight.watch_many('a.mp4', station={STATION!r}, out='runs').run('a')))\n"
    )
    done = python("script.py", cwd=tmp_path)
    assert done.stdout.split() == ["begun", "24"], done.stderr


def test_bad_arguments_are_refused_before_anything_is_written(tmp_path):
    out = tmp_path / "out"
    with pytest.raises(TypeError, match="'camera'"):
        armsight.watch(TAKE, station=STATION, out=out, camera="camera.yaml")
    with pytest.raises(armsight.ArmsightError, match="`workers` is -1"):
        armsight.watch_many(TAKE, station=STATION, out=out, workers=-1)
    with pytest.raises(armsight.ArmsightError, match="`effort` is 0"):
        armsight.teach(TAKE, robot="arm.urdf", out=out, effort=0)
    with pytest.raises(armsight.ArmsightError, match="camera's URL") as refused:
        armsight.watch("rtsp://admin:SEKRET@127.0.0.1:9/", station=STATION, out=out)
    assert "SEKRET" not in str(refused.value)
    assert not out.exists()
