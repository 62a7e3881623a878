import cv2
import torch
from numpy.testing import assert_allclose

from armsight.perception.training.backbone import DEFAULT_WEIGHTS, LandmarkNetwork, load_resnet
from armsight.perception.training.detector import _export


def test_opencv_runs_the_exported_network_as_pytorch_does():
    torch.manual_seed(0)
    network = LandmarkNetwork(load_resnet(DEFAULT_WEIGHTS), 3).eval()
    planes = torch.randn(1, 5, 48, 64)
    exported = cv2.dnn.readNetFromONNX(_export(network, 64, 48))
    exported.setInput(planes.numpy())
    assert_allclose(exported.forward(), network(planes).detach(), atol=1e-3)
