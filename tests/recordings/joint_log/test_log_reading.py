"""A station's correction brings every later log of its arm to the true angles, and is never applied twice."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from armsight.recordings.joint_log import read_joint_log, read_raw
from armsight.recordings.joint_log.correction import Correction
from armsight.recordings.joint_log.first_reading import read_first
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.mapping import read_mapping
from armsight.recordings.joint_log.mapping_writer import mapping_text
from armsight.recordings.joint_log.sources import saved_names
from armsight.recordings.joint_log.writer import write_joint_log
from armsight.recordings.recording import Recording, corrected_reading
from tests.recordings.samples import NAMES, arm, motion, write_csv

TIMES = np.arange(120) / 20
TRUTH = motion(TIMES)
IN_DEGREES = np.array([*[180 / np.pi] * 4, 1])
IN_PERCENT = np.array([*[180 / np.pi] * 4, 2500])
AXES = ("A1", "A2", "A3", "A4", "grip")
RENAMING = "joints: {waist: A1, shoulder: A2, elbow: A3, wrist: A4, finger: grip}"
STATING = """
units: degrees
joints:
  waist: A1
  shoulder: {from: A2, sign: -1}
  elbow: {from: A3, offset_deg: 20}
  wrist: A4
  finger: {from: grip, range: [0, 100]}
"""
LAYOUTS = {
    "the URDF's own": (NAMES, 1, None),
    "degrees and percent": (NAMES, IN_PERCENT, None),
    "units in the header": ([*(f"{name} [deg]" for name in NAMES[:4]), "finger"], IN_DEGREES, None),
    "a prefix": ([f"main_{name}" for name in NAMES], IN_PERCENT, None),
    "a suffix": ([f"{name}.pos" for name in NAMES], IN_PERCENT, None),
    "numbers": ([f"q{index}" for index in range(5)], 1, None),
    "mapped units": (NAMES, IN_DEGREES, "units: degrees"),
    "a mapped sign": (NAMES, np.array([1, -1, 1, 1, 1]), "joints: {shoulder: {sign: -1}}"),
    "mapped names": (AXES, 1, RENAMING),
    "all mapped": (AXES, IN_PERCENT * [1, -1, 1, 1, 1], STATING),
}
"""The columns' names, what their values are in, and the mapping that the user gives."""


class Cell:
    """An arm whose encoders are wrong, and a station for which a perfect calibration has found that."""

    def __init__(self, folder, layout, gains=1.0, zeros=0.0, order=range(5)):
        self.folder = Path(folder)
        self.names, unit, self.mapping = LAYOUTS[layout]
        self.encoders = (TRUTH * gains + zeros)[:, order]
        self.logged = self.encoders * unit
        mapping = self._mapping(self.mapping)
        first = read_first([read_raw(self._log(self.names, self.logged), mapping)], arm(), mapping)
        loaded = first.logs[0].joints
        sources = np.argsort(order)
        lines = [np.polyfit(loaded[:, slot], TRUTH[:, index], 1) for index, slot in enumerate(sources)]
        recording = Recording("take", None, first.logs[0], conventions=first.conventions, reading=first.reading)
        reading = corrected_reading(arm(), [recording], Correction(sources, *np.transpose(lines)))
        self.reading = LogReading.from_dict(json.loads(json.dumps(reading.to_dict())))
        self.found_mapping = mapping_text(self.reading, arm())

    def watched(self, names, values, mapping=None):
        path = self._log(names, values)
        return read_joint_log(path, arm(), self._mapping(mapping), strict=False, reading=self.reading).joints

    def recorded(self, mapping):
        """The names and the values that `record` saves."""
        rules = self._mapping(mapping)
        log = read_joint_log(self._log(self.names, self.logged), arm(), rules, strict=False)
        return saved_names(arm(), rules), log.joints

    def _log(self, names, values):
        return write_csv(self.folder / "log.csv", ["time", *names], TIMES, values)

    def _mapping(self, text):
        (self.folder / "mapping.yaml").write_text(text or "version: 1")
        return read_mapping(self.folder / "mapping.yaml")


def assert_true(joints):
    assert_allclose(joints, TRUTH, atol=1e-5)


def errors(seed):
    rng = np.random.default_rng(seed)
    gains = rng.uniform(0.9, 1.1, 5) * np.where(np.arange(5) == rng.integers(5), -1, 1)
    return gains, rng.uniform(-0.3, 0.3, 5) * [1, 1, 1, 1, 0.01]


@given(st.sampled_from(list(LAYOUTS)), st.integers(0, 999))
def test_the_taught_log_is_corrected_once_whichever_mapping_comes_with_it(layout, seed):
    with TemporaryDirectory() as folder:
        cell = Cell(folder, layout, *errors(seed))
        assert_true(cell.watched(cell.names, cell.logged, cell.mapping))
        assert_true(cell.watched(cell.names, cell.logged, cell.found_mapping))
        assert_true(cell.recorded(cell.found_mapping)[1])
        assert_true(cell.watched(*cell.recorded(cell.found_mapping)))
        if cell.mapping:
            assert_true(cell.watched(*cell.recorded(cell.mapping)))


@given(st.sampled_from(["numbers", "the URDF's own"]), st.integers(0, 999), st.permutations(range(4)))
def test_columns_in_another_order_are_put_right_once(layout, seed, order):
    with TemporaryDirectory() as folder:
        cell = Cell(folder, layout, *errors(seed), order=[*order, 4])
        renaming = {NAMES[joint]: cell.names[column] for column, joint in enumerate(order)}
        for mapping in (None, cell.found_mapping, json.dumps({"joints": renaming | {"finger": cell.names[4]}})):
            assert_true(cell.watched(cell.names, cell.logged, mapping))


@pytest.mark.parametrize("layout", ["mapped names", "all mapped"])
def test_the_station_remembers_a_mapping_of_other_names(tmp_path, layout):
    cell = Cell(tmp_path, layout, *errors(0))
    assert_true(cell.watched(cell.names, cell.logged))


@pytest.mark.parametrize("layout", ["a prefix", "a suffix", "numbers"])
def test_a_log_under_other_names_than_the_taught_ones_is_taken_as_it_is(tmp_path, layout):
    assert_true(Cell(tmp_path, layout, *errors(1)).watched(NAMES, TRUTH))


def test_the_same_encoders_are_corrected_in_another_unit_or_spelling(tmp_path):
    cell = Cell(tmp_path, "the URDF's own", *errors(2))
    assert_true(cell.watched(NAMES, cell.encoders * IN_DEGREES, "units: degrees"))
    assert_true(cell.watched([f"/joint_states/{name}/position" for name in NAMES], cell.encoders))
    assert_true(cell.watched(AXES, cell.encoders, RENAMING))


def test_a_joint_that_another_mapping_states_gets_that_alone(tmp_path):
    cell = Cell(tmp_path, "the URDF's own", *errors(3))
    joints = cell.watched(NAMES, cell.logged, "joints: {elbow: {offset: 0.25}}")
    assert_allclose(joints[:, 2], cell.encoders[:, 2] + 0.25, atol=1e-6)
    assert_allclose(np.delete(joints - TRUTH, 2, axis=1), 0, atol=1e-6)
    assert_allclose(cell.watched(NAMES, cell.logged, "calibrated: true"), cell.encoders, atol=1e-6)


def test_a_new_fault_comes_through_the_correction(tmp_path):
    cell = Cell(tmp_path, "a prefix", zeros=np.array([0, 0.2, -0.1, 0, 0]))
    joints = cell.watched(cell.names, cell.logged + np.array([0, 0, 10, 0, 0]))
    assert_true(joints - np.radians([0, 0, 10, 0, 0]))


@pytest.mark.parametrize("layout", ["the URDF's own", "a prefix", "numbers", "mapped units", "all mapped"])
def test_a_report_to_the_service_is_read_as_a_log_is(tmp_path, layout):
    cell = Cell(tmp_path, layout, *errors(4))
    names, rows = cell.recorded(cell.mapping) if cell.mapping else (cell.names, cell.logged)
    report = dict(zip(names, rows[7], strict=True))
    assert_allclose(cell.reading.positions(report, arm()), TRUTH[7], atol=1e-6)
    alone = cell.reading.positions({names[2]: rows[7, 2]}, arm())
    assert_allclose(alone, TRUTH[7] * [np.nan, np.nan, 1, np.nan, np.nan], atol=1e-6)


def test_a_report_under_the_urdfs_names_is_in_radians_even_if_the_taught_log_was_not(tmp_path):
    cell = Cell(tmp_path, "degrees and percent", *errors(4))
    report = dict(zip(NAMES[:4], cell.encoders[7, :4], strict=True))
    assert_allclose(cell.reading.positions(report, arm())[:4], TRUTH[7, :4], atol=1e-6)


def test_a_renewal_starts_from_the_corrected_log(tmp_path):
    cell = Cell(tmp_path, "a prefix", *errors(5))
    write_joint_log(tmp_path / "later.csv", cell.names, TIMES, cell.logged)
    mapping = read_mapping(None)
    first = read_first([read_raw(tmp_path / "later.csv", mapping)], arm(), mapping, taught=cell.reading)
    assert_true(first.logs[0].joints)
    assert len(first.conventions) == 1


def test_the_findings_are_told_plainly(tmp_path):
    cell = Cell(tmp_path, "a prefix", np.array([1, -1, 1, 1.05, 1]), np.radians([0, 0, -9, 0, 0]))
    assert cell.reading.sentences == (
        "The joint log is read in degrees.",
        "shoulder has the opposite sign.",
        "elbow reads 9 degrees low.",
        "wrist counts 5% too much, and reads 3 degrees high in the middle of its taught range.",
        "finger reads 0.003837 at 0 mm, and 99.99 at 40 mm.",
    )
    assert Cell(tmp_path, "the URDF's own").reading.sentences == (
        "The joint log is read in radians, and needs no correction.",
    )
