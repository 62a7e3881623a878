"""Train the detector to place landmarks, each as a distribution over the picture's cells and "absent"."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor, nn

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.perception.detection.detector import Detector
from armsight.perception.frame.background import Background
from armsight.perception.snakes.appearance import Appearance
from armsight.perception.training.backbone import LandmarkNetwork
from armsight.perception.training.crops import Crops
from armsight.perception.training.samples import Sample
from armsight.values import Array, Progress

ARM_PX = 190
STEPS = 700
BATCH = 16


def train_detector(
    arm: Arm,
    camera: Camera,
    pixels_per_metre: float,
    samples: Sequence[Sample],
    looks: Sequence[tuple[Appearance, Background]],
    resnet: dict[str, Tensor],
    effort: float,
    progress: Progress,
) -> Detector:
    scale = min(1.0, ARM_PX / (arm.length * pixels_per_metre), 512 / max(camera.width, camera.height))
    width, height = (16 * max(2, round(side * scale / 16)) for side in (camera.width, camera.height))
    detector = Detector(np.zeros(0, np.uint8), (width, height), *choose_landmarks(arm))
    crops = Crops(arm, camera, detector, samples, looks)
    steps = int(STEPS * effort)

    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = LandmarkNetwork(resnet, len(detector.links)).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW([p for p in network.parameters() if p.requires_grad], weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        inputs, cells, cover = (torch.from_numpy(part).to(device) for part in crops.batch(BATCH))
        with torch.autocast(device, torch.bfloat16, enabled=_has_bfloat16(device)):
            odds = network(inputs.contiguous(memory_format=torch.channels_last))
        optimiser.zero_grad()
        _loss(odds.float().contiguous(), cells, cover).backward()
        optimiser.step()
        schedule.step()
        progress("Learning to find the arm", (step + 1) / steps)
    return replace(detector, onnx=_export(network.cpu().eval(), width, height))


def choose_landmarks(arm: Arm) -> tuple[Array, Array]:
    """The middles of a few patches of each moving link's surface; most on the hand, whose turn is hardest to see."""
    rng = np.random.default_rng(0)
    links = []
    landmarks = []
    for index, link in enumerate(arm.links):
        if index == 0 or not len(link.faces):
            continue
        corners = link.vertices[link.faces].astype(float)
        areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
        faces = corners[rng.choice(len(areas), 2000, p=areas / areas.sum())]
        points = np.einsum("nk,nki->ni", rng.dirichlet(np.ones(3), len(faces)), faces)
        count = 6 if index == arm.tool_link else 4 if index in arm.chain else 1
        links += [index] * count
        landmarks += list(kmeans2(points, count, minit="++", seed=rng)[0])
    return np.array(links), np.array(landmarks)


def _loss(odds: Tensor, cells: Tensor, cover: Tensor) -> Tensor:
    side = odds.shape[-1]
    across, down = (-((torch.arange(side, device=odds.device) - cells[..., None]) / 0.8).square()).softmax(-1).unbind(2)
    inside = ((cells > -0.5) & (cells < side - 0.5)).all(-1)
    at_truth = torch.einsum("bkyx,bky,bkx->bk", odds[:, :-1], down, across) * inside
    total = nn.functional.softplus(odds[:, :-1].flatten(2).logsumexp(2))
    return (total - at_truth).mean() + 3 * nn.functional.binary_cross_entropy_with_logits(odds[:, -1] + 4, cover)


def _has_bfloat16(device: str) -> bool:
    """Only where the processor has it built in: emulated, it is slower than float32."""
    return device == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def _export(network: nn.Module, width: int, height: int) -> Array:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (torch.zeros(1, 5, height, width),), buffer, opset_version=17, dynamo=False)  # type: ignore[arg-type]
    return np.frombuffer(buffer.getvalue(), np.uint8)
