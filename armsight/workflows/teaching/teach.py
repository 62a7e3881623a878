"""The whole of teaching, from recordings to a station with its report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from armsight.agent.renewal import CAMERA
from armsight.agent.station import HEADER, Station
from armsight.description.arsom import Arsom
from armsight.description.training import Demonstration, train_arsom
from armsight.geometry.arm import Arm
from armsight.perception.calibration.calibrate import calibrate
from armsight.perception.learning.apprentice import learn_senses
from armsight.perception.learning.backbone import DEFAULT_WEIGHTS, load_resnet
from armsight.perception.view import View
from armsight.recordings.camera_file import write_camera
from armsight.recordings.correction import Correction
from armsight.recordings.log_reading import LogReading
from armsight.recordings.recording import Recording
from armsight.storage import check_vacant, new_folder
from armsight.values import Progress, no_progress
from armsight.workflows.teaching.rehearsal import Rehearsed, measure_uncertainty, rehearse, seen_joints
from armsight.workflows.teaching.report import Findings, write_report
from armsight.workflows.teaching.syllabus import Syllabus


def teach(
    recordings: Sequence[Recording],
    arm: Arm,
    out: Path,
    *,
    weights: str = DEFAULT_WEIGHTS,
    effort: float = 1.0,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Findings:
    """`effort` scales the time spent on training the networks."""
    check_vacant(out, HEADER, overwrite)
    resnet = load_resnet(weights)
    with new_folder(out, HEADER, overwrite) as draft:
        calibration = calibrate(arm, recordings, recordings[0].camera, progress)
        syllabus = Syllabus.of(recordings, calibration.delays)
        view = View.suiting(calibration.camera, arm, syllabus.postures)
        samples, least_change = syllabus.samples(view, progress)
        senses, folds = learn_senses(arm, view, samples, syllabus.postures, least_change, resnet, effort, progress)
        rehearsed = rehearse(syllabus, folds, _arsom(arm, syllabus, (), no_progress), effort, progress)
        senses = replace(senses, uncertainty=measure_uncertainty(senses, rehearsed))
        reading = LogReading.of(arm, recordings, Correction.none(len(arm.joints)))
        station = Station(senses, _arsom(arm, syllabus, rehearsed, progress), reading)
        station.save(draft)
        write_camera(draft / CAMERA, station.camera)
        return write_report(draft, station, rehearsed, calibration.summary)


def _arsom(arm: Arm, syllabus: Syllabus, rehearsed: Sequence[Rehearsed], progress: Progress) -> Arsom | None:
    """The rehearsal needs a first ARSOM to predict with; the second learns from the rehearsal's errors too."""
    demonstrations = [
        Demonstration(
            lesson.times, lesson.joints, lesson.recording.labels, seen_joints(lesson, rehearsed) if rehearsed else None
        )
        for lesson in syllabus.lessons
        if lesson.is_video
    ]
    return train_arsom(arm, demonstrations, progress) if demonstrations else None
