"""Train the detector to place landmarks, each as a distribution over the picture's cells and "absent"."""

import io
import warnings
from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor, nn

from armsight.geometry.arm import Arm
from armsight.perception.detection.detector import Detector
from armsight.perception.training.backbone import LandmarkNetwork
from armsight.perception.training.crops import Crops
from armsight.perception.training.optimiser import alone_and_seeded, minimise, one_thread
from armsight.perception.training.scene_model import SceneModel
from armsight.values import Array, Progress

ARM_PX = 190
"""The arm's length in the network's input, at most. The snakes supply the precision."""
LONGEST_SIDE_PX = 512
STEPS = 330
FEW_SAMPLES = 100
"""Fewer tell little of where the arm goes, so far postures count, and those take up to twice the steps to learn."""
NEW_IN_BATCH = 8
KEPT_IN_BATCH = 8
"""Making a crop and running the ResNet on it cost more than learning from it, so recent ones are used again."""
MOST_KEPT = 800
WEIGHT_DECAY = 0.05
_COARSEST_STRIDE = 16
"""The input's sides must be multiples of it."""
_HAND_LANDMARKS = 6
_LINK_LANDMARKS = 4
_SURFACE_POINTS = 2000
_TARGET_WIDTH_CELLS = 0.8
_FAR_SQUARED = 30
"""It keeps the targets from denormal numbers, which are slow."""
_MASK_WEIGHT = 3
"""The weight of a side task, telling arm from background, which gives every cell something to learn from."""
_MASK_BIAS = 4
"""It offsets the low odds that all outputs start with, which suit a landmark but not the mask."""


def train_detector(scene: SceneModel, resnet: dict[str, Tensor], effort: float, progress: Progress) -> Detector:
    """Train a head on the frozen ResNet, on a GPU if there is one. `effort` scales the number of steps."""
    size = _input_size(scene)
    detector = Detector(np.zeros(0, np.uint8), size, *choose_landmarks(scene.arm))
    device = "cuda" if torch.cuda.is_available() else "cpu"
    with alone_and_seeded():
        network = LandmarkNetwork(resnet, len(detector.links))
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    batches = _batches(Crops(scene, detector), network, device)

    def batch_loss() -> Tensor:
        *features, cells, cover = next(batches)
        with _quickest_precision(device):
            odds = network.head(*features)
        return _loss(odds.float().contiguous(), cells, cover)

    steps = int(STEPS * effort * max(1, 2 - len(scene.samples) / FEW_SAMPLES))
    with closing(batches):
        minimise(network, batch_loss, steps, WEIGHT_DECAY, partial(progress, "Learning to find the arm"))
    return replace(detector, onnx=_export(network.cpu().eval(), *size))


def _batches(crops: Crops, network: LandmarkNetwork, device: str) -> Generator[list[Tensor], None, None]:
    """Yield the head's inputs, the landmarks' cells and the arm's mask, of new crops and of recent ones."""
    dtype = torch.bfloat16 if _has_bfloat16(device) else torch.float32
    rng = np.random.default_rng(0)
    kept: deque[tuple[Tensor, ...]] = deque(maxlen=MOST_KEPT)
    with ThreadPoolExecutor(1, "crops") as maker:
        coming = maker.submit(_new_examples, crops, network, device)
        while True:
            new = coming.result()
            coming = maker.submit(_new_examples, crops, network, device)
            kept.extend(new)
            batch = new + [kept[index] for index in rng.integers(len(kept), size=KEPT_IN_BATCH)]
            *features, cells, cover = map(torch.stack, zip(*batch, strict=True))
            yield [*(part.movedim(-1, 1).to(dtype) for part in features), cells, cover]


@one_thread()
def _new_examples(crops: Crops, network: LandmarkNetwork, device: str) -> list[tuple[Tensor, ...]]:
    """Make crops and run the ResNet on them. The features are kept in half the memory, with their channels last."""
    inputs, cells, cover = (torch.from_numpy(part).to(device) for part in crops.batch(NEW_IN_BATCH))
    with _quickest_precision(device):
        features = network.frozen(inputs.contiguous(memory_format=torch.channels_last))
    compact = [part.movedim(1, -1).to(torch.bfloat16).contiguous() for part in features]
    return list(zip(*compact, cells, cover, strict=True))


def _input_size(scene: SceneModel) -> tuple[int, int]:
    camera = scene.rectifier.pinhole
    sides = (camera.width, camera.height)
    scale = min(1.0, ARM_PX / (scene.arm.length * scene.scale), LONGEST_SIDE_PX / max(sides))
    width, height = (_COARSEST_STRIDE * max(2, round(side * scale / _COARSEST_STRIDE)) for side in sides)
    return width, height


def choose_landmarks(arm: Arm) -> tuple[Array, Array]:
    """Choose the middles of a few patches of each moving link; most on the hand, whose turn is hardest to see.

    Returns:
        Each landmark's link, and its point in that link's frame.
    """
    rng = np.random.default_rng(0)
    links = []
    landmarks = []
    for index, link in enumerate(arm.links):
        if index == 0 or not len(link.faces):
            continue
        corners = link.vertices[link.faces].astype(float)
        areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
        faces = corners[rng.choice(len(areas), _SURFACE_POINTS, p=areas / areas.sum())]
        points = np.einsum("nk,nki->ni", rng.dirichlet(np.ones(3), len(faces)), faces)
        count = _LINK_LANDMARKS if index in arm.chain else 1
        if index == arm.tool_link:
            count = _HAND_LANDMARKS
        links += [index] * count
        landmarks += list(kmeans2(points, count, minit="++", seed=rng)[0])
    return np.array(links), np.array(landmarks)


def _loss(odds: Tensor, cells: Tensor, cover: Tensor) -> Tensor:
    """Return the cross entropy of the landmarks' places, plus that of the arm's mask."""
    rows, columns = odds.shape[2:]
    across = _target(cells[..., 0], columns)
    down = _target(cells[..., 1], rows)
    at_truth = torch.einsum("bkyx,bky,bkx->bk", odds[:, :-1], down, across)
    total = nn.functional.softplus(odds[:, :-1].flatten(2).logsumexp(2))
    mask_loss = nn.functional.binary_cross_entropy_with_logits(odds[:, -1] + _MASK_BIAS, cover)
    return (total - at_truth).mean() + _MASK_WEIGHT * mask_loss


def _target(places: Tensor, count: int) -> Tensor:
    """Spread each place along one axis over the cells near it. One outside the crop gets none."""
    distances = (torch.arange(count, device=places.device) - places[..., None]) / _TARGET_WIDTH_CELLS
    is_inside = (places > -0.5) & (places < count - 0.5)
    return (-distances.square().clamp(max=_FAR_SQUARED)).softmax(-1) * is_inside[..., None]


def _quickest_precision(device: str) -> torch.autocast:
    return torch.autocast(device, torch.bfloat16, enabled=_has_bfloat16(device))


def _has_bfloat16(device: str) -> bool:
    """Say whether the processor has bfloat16 built in, and oneDNN may use it. Emulated, it is slower than float32."""
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def _export(network: nn.Module, width: int, height: int) -> Array:
    buffer = io.BytesIO()
    with alone_and_seeded(), one_thread(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (torch.zeros(1, 5, height, width),), buffer, opset_version=17, dynamo=False)  # type: ignore[arg-type]
    return np.frombuffer(buffer.getvalue(), np.uint8)
