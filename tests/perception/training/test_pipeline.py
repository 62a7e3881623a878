import numpy as np
import pytest

from armsight import parallel
from armsight.perception.frame.rectifier import Rectifier
from armsight.perception.training import detector
from armsight.perception.training.backbone import DEFAULT_WEIGHTS, load_resnet
from armsight.perception.training.pipeline import train_perception
from armsight.perception.training.samples import FOLDS, Sample
from armsight.perception.training.scene_model import SceneModel
from armsight.values import no_progress
from tests.calibration.scenes import ARM, CAMERA, photographs


@pytest.fixture(scope="module")
def scene():
    recording = photographs()
    pairs = enumerate(zip(recording.footage.images, recording.log.joints, strict=True))
    samples = [Sample(image, joints, number % FOLDS) for number, (image, joints) in pairs]
    return SceneModel.of(ARM, Rectifier(CAMERA, 1.0), samples)


def test_the_networks_are_the_same_on_any_number_of_cores_also_without_bfloat16(scene, monkeypatch):
    monkeypatch.setattr(detector, "_has_bfloat16", lambda device: False)
    resnet = load_resnet(DEFAULT_WEIGHTS)
    postures = np.array([sample.joints for sample in scene.samples])
    models = []
    for cores in (1, 4):
        monkeypatch.setattr(parallel, "usable_cores", lambda cores=cores: cores)
        models.append(train_perception(scene, postures, 0.0, resnet, 0.005, no_progress)[0].camera_model)
    alone, together = models
    assert np.array_equal(alone.detector.onnx, together.detector.onnx)
    assert np.array_equal(alone.line_scorer.weights[0], together.line_scorer.weights[0])
