from dataclasses import replace

import numpy as np

from armsight.calibration.calibrate import calibrate
from armsight.perception.frame.rectifier import Rectifier
from armsight.perception.training.scene_model import SceneModel
from armsight.values import no_progress
from armsight.workflows.teaching.dataset import TeachingSet
from armsight.workflows.teaching.refinement import refine
from tests.calibration.scenes import ARM, CAMERA, log_of, video, with_images, with_joints


def test_frames_of_a_slack_arm_get_the_posture_that_is_seen_and_a_video_that_does_not_fit_is_left_out():
    log = video().log
    backlash = np.radians(1.5) * np.sign(np.gradient(log.joints, axis=0).round(6)) * (0, 1, 0, 1, 0, 0, 0, 0)
    found = calibrate(ARM, [with_joints(video(), log.joints + backlash)], CAMERA, corrects_log=False)
    unread = replace(with_images(video(), video().footage.images[:30]), name="odd", log=log_of(5))
    unread = with_joints(unread, unread.log.joints + 0.3)
    found = replace(found, given=[*found.given, unread])
    dataset = TeachingSet.of(found.recordings)
    rectifier = Rectifier.suiting(CAMERA, ARM, dataset.postures)
    scene = SceneModel.of(ARM, rectifier, dataset.samples(rectifier, no_progress)[0])

    [(refined, relearned)] = refine([(found, scene)], 0.5, no_progress)
    assert "(odd): most of its pictures" in refined.summary and len(refined.recordings) == 1
    truth = log.at(video().footage.times())
    before, after = (np.array([one.joints for one in part.samples[: len(truth)]]) for part in (scene, relearned))
    assert np.abs(after - truth)[:, [1, 3]].mean() < 0.4 * np.abs(before - truth)[:, [1, 3]].mean()
