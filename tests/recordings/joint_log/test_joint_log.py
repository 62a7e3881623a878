import re
import tracemalloc
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from armsight.errors import ArmsightError
from armsight.recordings.joint_log import read_joint_log
from armsight.recordings.joint_log.held_rows import without_holds
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.joint_log.writer import write_joint_log
from tests.recordings.samples import EPOCH_NS, NAMES, arm, motion, write_csv

TIMES = np.arange(80) / 20
JOINTS = motion(TIMES)
DEGREES = np.column_stack([np.degrees(JOINTS[:, :4]), JOINTS[:, 4]])
HEADER = ",".join(("time", *NAMES))
ROWS = [",".join(f"{value:.6f}" for value in (time, *row)) for time, row in zip(TIMES, JOINTS, strict=True)]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(text, mapping=None, **options):
        (tmp_path / "log.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        (tmp_path / "map.yaml").write_text(mapping or "")
        return read_joint_log(tmp_path / "log.csv", arm(), mapping and tmp_path / "map.yaml", **options)

    return read


def table(header, *columns):
    return "\n".join([",".join(header), *(",".join(map(str, row)) for row in zip(*columns, strict=True))]) + "\n"


def assert_true(log):
    assert_allclose(log.times, TIMES, atol=2e-6)
    assert_allclose(log.joints, JOINTS, atol=2e-6)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        "# " + CLEAN.replace(",", "   "),
        CLEAN.replace(HEADER, HEADER.upper()),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n,,,,,\n\n"),
        "sep=,\nJoint log of cell 3, taken by the night shift\n\n" + CLEAN + "End of report\n",
        "# a, b, c, d, e, f, g, h\n" + CLEAN.replace(ROWS[9], f"# paused, 3 s\n{HEADER}\n{ROWS[9]}"),
        "\n".join('"' + line.replace(",", '","').replace(".", ",") + '"' for line in CLEAN.splitlines()),
        "\n".join([HEADER, *ROWS[::-1]]),
        "\n".join([HEADER, ROWS[1], ROWS[0], ROWS[1], *ROWS[2:], "4.0,0.1"]),
        "\n".join([f",{HEADER},notes", *(f"{index},{row},fine" for index, row in enumerate(ROWS))]),
        table(("time", *NAMES[::-1], "thumb", "waistVelocity", "Frame"), TIMES, *JOINTS.T[::-1], *[TIMES] * 3),
        table(("__time", *(f"/joint_states/{name}/position" for name in NAMES)), TIMES, *JOINTS.T),
        table(
            ("Time (ms)", "waist [deg]", "shoulder_deg", "elbow (°)", "wrist.pos", "finger_mm"),
            1e3 * TIMES,
            *DEGREES.T[:3],
            JOINTS[:, 3],
            1e3 * JOINTS[:, 4],
        ),
        table(("time", *NAMES), TIMES, *DEGREES.T).replace("\n", "\ns,deg,deg,deg,deg,m\n", 1),
        table(("time", "joint", "position"), np.repeat(TIMES, 5), NAMES * 80, JOINTS.ravel()),
    ],
    ids=lambda text: "",
)
def test_csv_as_people_save_it_reads_as_the_clean_file(read, text):
    assert_true(read(text))


@pytest.mark.parametrize("scale", [1, 1e3, 1e6, 1e9])
@pytest.mark.parametrize("start", [0, 5e4, 1.7e9])
def test_stamps_in_any_unit_and_from_any_start_become_seconds(read, scale, start):
    stamps = start + TIMES if scale == 1 else [int(start * scale) + round(time * scale) for time in TIMES]
    log = read(table(("timestamp", *NAMES), stamps, *JOINTS.T), duration=4)
    assert_true(log)
    assert log.clock_start == (pytest.approx(start) if start else None)


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%S.%f+01:00", "%d/%m/%Y %H:%M:%S.%f", "%m/%d/%y %I:%M:%S.%f %p"])
def test_dates_are_read_across_midnight(read, form):
    stamps = [(datetime(2024, 1, 2, 23, 59, 58) + timedelta(seconds=time)).strftime(form) for time in TIMES]
    assert_true(read(table(("time", *NAMES), stamps, *JOINTS.T)))


def test_ros_dumps_are_read_by_their_header_stamps_and_their_names(read):
    stamps = [EPOCH_NS + round(time * 1e9) for time in TIMES]
    fields = [f"field.{kind}{index}" for kind in ("name", "position", "velocity") for index in range(5)]
    ros1, ros2 = [",".join(["%time,field.header.seq,field.header.stamp,field.header.frame_id", *fields])], []
    for index, stamp in enumerate(stamps):
        body = ",".join([*np.roll(NAMES, index), *map(str, np.roll(JOINTS[index], index)), *["nan"] * 5])
        ros1.append(f"{stamp + 10**7 * (index % 3)},{index},{stamp},,{body}")
        ros2.append(f"{stamp // 10**9},{stamp % 10**9},base,{body}")
    assert_true(read("\n".join(ros1)))
    assert_true(read("\n".join(ros2)))
    assert_true(read(table(("time", *NAMES), [0, *stamps], *JOINTS[[9, *range(80)]].T)))
    assert_true(read(table(("sec", "nanosec", *NAMES), *np.divmod(stamps, 10**9), *JOINTS.T)))


def test_rtde_gives_its_actual_joints_to_a_six_joint_arm_in_order(tmp_path):
    from armsight.geometry.urdf import load_arm
    from armsight.simulation.spider import write_spider

    spider = load_arm(path := write_spider(tmp_path))
    six = load_arm(path, spider.links[spider.chain[5]].name, spider.joint_names[spider.gripper])
    actual = np.outer(np.sin(TIMES), np.arange(1, 7) / 10)
    header = ["timestamp", *(f"{kind}_q_{index}" for kind in ("target", "actual") for index in range(6)), "robot_mode"]
    write_csv(tmp_path / "log.csv", header, TIMES + 300, 0 * actual, actual, TIMES, separator=" ")
    (tmp_path / "map.yaml").write_text(f"joints: {{{spider.joint_names[spider.gripper]}: {{value: 0.01}}}}")
    log = read_joint_log(tmp_path / "log.csv", six, tmp_path / "map.yaml")
    assert_allclose(log.at(TIMES)[:, :6], actual, atol=1e-8)
    assert set(log.joints[:, six.gripper]) == {0.01}


def test_one_mapping_covers_names_degrees_signs_offsets_and_the_gripper(read):
    columns = DEGREES[:, 0], -DEGREES[:, 1], DEGREES[:, 2] - 90, JOINTS[:, 3] * 1000, 100 - JOINTS[:, 4] * 2500
    mapping = """
    units: degrees
    time: tick
    time_unit: ms
    joints:
      waist: A1
      shoulder: {from: A2, sign: -1}
      elbow: {from: A3, offset_deg: 90}
      wrist: {from: on, units: rad, scale: 1e-3}
      finger: {from: grip, range: [100, 0]}
    """
    assert_true(read(table(("tick", "A1", "A2", "A3", "on", "grip", "spare"), 1e3 * TIMES, *columns, TIMES), mapping))


def test_a_mapping_may_swap_two_joints_and_ignore_columns(read):
    text = table(("time", "shoulder", "waist", *NAMES[2:], "belt1"), TIMES, *JOINTS.T, TIMES)
    assert_true(read(text, "joints: {waist: shoulder, shoulder: waist}\nignore: belt*"))


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ("unit: degrees", "has the key 'unit'; the keys are"),
        ("units: grads", "'grads' is no unit"),
        ("version: 2", "Upgrade"),
        ("joints: {A1: waist}", "maps 'A1', which is no actuated joint.*'waist'"),
        ("joints: {waist: A1}", "has no 'A1'"),
        ("joints: {waist: {offset: 90}}", "offset_deg"),
        ("joints: {waist: {sign: 2}}", "1 or -1"),
        ("joints: {waist: a, waist: b}", "'waist' twice"),
        ("joints: {wrist: {range: [0, 100]}}", "no limits"),
        ("joints: {finger: {range: [5, 5]}}", "two different numbers"),
        ("joints: [waist", "not valid YAML"),
        ("a: " + "[" * 5000, "nested"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_mapping_is_explained(read, mapping, cause):
    with pytest.raises(ArmsightError, match=cause):
        read(CLEAN, mapping)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (HEADER, "no rows"),
        ("\n".join(ROWS), "no header"),
        (b"\x89PNG\xff\xfe\x80", "not UTF-8"),
        (table(("time", *NAMES[1:]), TIMES, *JOINTS.T[1:]), "lacks the joint 'waist'"),
        (table(("time", *NAMES), TIMES, [""] * 80, *JOINTS.T[1:]), "lacks the joint 'waist'"),
        (CLEAN.replace("elbow", "knee"), "lacks the joint 'elbow', and names 'knee'.*elbow: knee"),
        (table(("time", *NAMES, "knee"), TIMES, *JOINTS.T, TIMES), "names 'knee', unknown to the URDF"),
        (table(("time", *NAMES, "elbow"), TIMES, *JOINTS.T, TIMES), "two columns named 'elbow'"),
        (CLEAN.replace(ROWS[5], "0.25,0,oops,1,0,0"), "line 7: 'oops' under 'shoulder' is not a number"),
        (CLEAN.replace(ROWS[5], "0.25,0,0"), "line 7, has 3 cells"),
        (CLEAN.replace(".", ","), "decimal commas"),
        ("\n".join([HEADER, *ROWS, *ROWS]), "after row 80 the time jumps back"),
        (table(("time", *NAMES), np.floor(TIMES), *JOINTS.T), "stamps were rounded"),
        (table(("time", *NAMES), TIMES, *DEGREES.T), "seems to be in degrees.*mapping.yaml"),
        (table(NAMES, *DEGREES.T), "seems to be in degrees"),
        (table(("time", *NAMES), TIMES, *JOINTS.T[:3], DEGREES[:, 0], JOINTS[:, 4]), "percent: 'wrist'"),
        (table(("time", *NAMES), TIMES, *(JOINTS * (1, 1, -1, 1, 1)).T), "'elbow' runs from -1.5.*`sign`"),
        (table(("time", *NAMES), TIMES, *(JOINTS * (1, 1, 1, 1, 2500)).T), r"'finger' runs from.*\[0, 100\]"),
    ],
    ids=lambda text: "",
)
def test_a_bad_log_gets_one_message_that_names_it(read, text, cause):
    with pytest.raises(ArmsightError, match=f"log.csv.*{cause}"):
        read(text)


def test_a_faulty_log_is_kept_as_it_is_for_the_fault_monitor(read):
    assert_allclose(read(table(("time", *NAMES), TIMES, *DEGREES.T), strict=False).at(TIMES), DEGREES)


def test_angles_from_0_to_2_pi_come_inside_the_limits_and_an_endless_joint_may_turn_on(read):
    spinning = JOINTS + np.outer(TIMES, (0, 0, 0, 5, 0))
    logged = np.column_stack([spinning[:, :2] % (2 * np.pi), spinning[:, 2:]])
    assert_allclose(read(table(("time", *NAMES), TIMES, *logged.T)).joints, spinning, atol=1e-9)


def test_a_joint_at_its_own_rate_is_interpolated(read):
    slow = [value if index % 4 == 0 else "" for index, value in enumerate(JOINTS[:, 4])]
    log = read(table(("time", *NAMES), TIMES, *JOINTS.T[:4], slow))
    assert_allclose(log.joints[:77], JOINTS[:77], atol=2e-4)
    assert np.isnan(log.joints[78:, 4]).all()


def test_nothing_is_made_up_in_a_gap_or_outside():
    kept = (TIMES <= 1) | (TIMES >= 2)
    log = JointLog(TIMES[kept], JOINTS[kept])
    assert np.isnan(log.at([-0.1, 1.1, 1.9, 4.1, np.nan])).all()
    assert_allclose(log.at([-1e-4, 1, 2, 3.9501]), motion([0, 1, 2, 3.95]))
    assert log.at(0.5).shape == (5,) and log.at([]).shape == (0, 5)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.floats(-8, 8), st.floats(10, 500))
def test_a_steady_turn_is_interpolated_exactly_through_jitter_and_wraps(seed, speed, rate):
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.uniform(0.5, 1.5, 200)) / rate
    wanted = rng.uniform(times[0], times[-1], 50)
    found = JointLog(times, np.angle(np.exp(1j * (3 + speed * times)))[:, None]).at(wanted)[:, 0]
    assert_allclose(np.exp(1j * found), np.exp(1j * (3 + speed * wanted)), atol=1e-9)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(0, 250), st.integers(0, 60), st.text('",;: \n\t#-.e19naif[\0', max_size=6)), max_size=4
    )
)
def test_any_damage_gives_a_log_or_a_message(tmp_path_factory, edits):
    text = CLEAN[:260]
    for at, length, new in edits:
        text = text[:at] + new + text[at + length :]
    (path := tmp_path_factory.getbasetemp() / "damaged.csv").write_text(text)
    try:
        log = read_joint_log(path, arm())
    except ArmsightError as error:
        assert "damaged.csv" in str(error)
    else:
        assert log.joints.shape[1] == 5 and (log.times is None or (np.diff(log.times) > 0).all())


def test_a_written_log_reads_back(tmp_path):
    write_joint_log(tmp_path / "a.csv", NAMES, TIMES, JOINTS)
    assert_true(read_joint_log(tmp_path / "a.csv", arm()))
    write_joint_log(tmp_path / "a.csv", NAMES, None, JOINTS)
    assert read_joint_log(tmp_path / "a.csv", arm()).times is None


@pytest.mark.parametrize("stray", [65535, -1e9, 90])
def test_a_stray_value_is_left_out(read, stray):
    logged = JOINTS.copy()
    logged[30, 1] = stray
    assert_allclose(read(table(("time", *NAMES), TIMES, *logged.T)).joints, JOINTS, atol=2e-3)


@pytest.mark.parametrize("turns", [-2, 1])
def test_a_joint_that_is_whole_turns_on_is_brought_back(read, turns):
    assert_true(read(table(("time", *NAMES), TIMES, JOINTS[:, 0] + 2 * np.pi * turns, *JOINTS.T[1:])))


@pytest.mark.parametrize(
    "text",
    [
        table(("timestamp", "q"), TIMES, [f'"{row}"' for row in JOINTS.tolist()]),
        table(("time", "state"), TIMES, [f"[{' '.join(map(str, row))}]" for row in JOINTS.tolist()]),
        table(("Zeit", *(f"AxisPos_act{number}" for number in range(1, 6))), TIMES, *JOINTS.T).replace(",", ";"),
    ],
    ids=["list", "array", "German"],
)
def test_numbered_columns_are_watched_in_order_and_otherwise_get_a_mapping_that_works(read, text):
    assert_true(read(text, strict=False))
    with pytest.raises(ArmsightError, match="from the base on") as refusal:
        read(text)
    assert_true(read(text, re.search("`(joints: .*)`", str(refusal.value))[1]))


def test_a_joint_whose_name_has_spaces_round_it_keeps_its_reading(tmp_path):
    spaced = replace(arm(), joints=tuple(replace(joint, name=f" {joint.name} ") for joint in arm().joints))
    write_joint_log(tmp_path / "a.csv", spaced.joint_names, TIMES, JOINTS)
    assert_true(read_joint_log(tmp_path / "a.csv", spaced))
    assert_true(read_joint_log(tmp_path / "a.csv", arm()))


@pytest.mark.parametrize("rate", [10, 7, 5])
def test_a_log_that_is_held_between_updates_follows_the_motion_again(rate):
    times = np.arange(150) / 30
    updates = np.floor(times * rate + 1e-9)
    heard = times[np.searchsorted(updates, updates)]
    smooth = without_holds(JointLog(times, motion(heard)), arm())
    assert np.abs(motion(heard) - motion(times)).max() > 0.06
    assert_allclose(smooth.joints[:-6], motion(times[:-6]), atol=0.011)


def test_a_pause_is_no_held_row_and_a_held_log_rests_until_its_last_update():
    times = np.arange(240) / 30
    paused = np.minimum(times, 2) + np.maximum(times - 5, 0)
    log = JointLog(times, motion(paused))
    assert without_holds(log, arm()) is log
    held = JointLog(times, np.repeat(log.joints[::3], 3, axis=0))
    assert_allclose(without_holds(held, arm()).joints[:-3], log.joints[:-3], atol=0.003)


def test_a_long_log_takes_little_more_memory_than_its_size(tmp_path):
    times = np.arange(20_000) / 500
    speeds = [f"{name}_{kind}" for kind in ("velocity", "effort") for name in NAMES]
    path = write_csv(tmp_path / "long.csv", ["time", *NAMES, *speeds], times, *[motion(times)] * 3)
    robot = arm()
    tracemalloc.start()
    log = read_joint_log(path, robot)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(log.joints) == len(times)
    assert peak < 3 * path.stat().st_size
