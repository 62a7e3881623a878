"""Train the network that reads the hand's opening, and keep it only if it reads held-back frames well."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from armsight.geometry.jaws import LEAST_USE, Jaws
from armsight.perception.hand.crop import SIZE, crop_homography, crop_placement, facing
from armsight.perception.hand.reader import CONVOLUTIONS, STRIDE, OpeningReader, normalised
from armsight.perception.training.hand_crops import (
    REPAINTINGS,
    HandCrop,
    augmented,
    hand_crops,
    shows_hand,
    true_opening,
)
from armsight.perception.training.optimiser import alone_and_seeded, minimise
from armsight.perception.training.samples import Sample, spread
from armsight.perception.training.scene_model import SceneModel
from armsight.values import Array, Progress

STEPS = 450
WORST_ERROR = 0.1
"""A reader whose median error on held-back frames is over this share of the hand's travel is of no use."""
_FEWEST_STEPS = 100
_BATCH = 48
_PASSES = 2
"""Making a crop costs as much as training on it, so each is used this often."""
_WEIGHT_DECAY = 0.05
_HIDDEN_UNITS = 64
_REAL_SHARE = 0.4
"""Of the crops that are trained on. The others are repainted."""
_MOST_FRAMES = 300
_FEWEST_HELD_BACK = 10
_OPENINGS = 32
_BEYOND_WIDEST = 0.25
"""The hand may later open further than it was taught, by this share of its travel."""
_LABEL_STD = 0.04
"""As a share of the travel. A crop's label is spread over the openings that lie so near."""
_HIDING_SHARES = (0.3, 0.7)
"""Between these shares of the fingers, a cover takes a crop's label from its opening to none."""
_EDGE_ON = 0.2
_RARE_SHARE = 0.05
"""A crop that faces the camera less is read only if over this share of the teaching frames faced it less still."""
_TEMPERATURES = np.geomspace(1, 8, 13)
"""The scores are divided by the one of these that suits the held-back frames best."""
_STAGE = "Learning to read the hand"


def train_opening_reader(scene: SceneModel, effort: float, progress: Progress) -> OpeningReader | None:
    """Train a reader of the hand's opening.

    Returns:
        None if the arm has no fingers, if they never moved in view, or if the reader fails on the held-back frames.
    """
    jaws = Jaws.of(scene.arm, np.array([sample.joints for sample in scene.samples]))
    if jaws is None:
        return None
    placement = crop_placement(jaws)
    shown = [sample for sample in scene.samples if shows_hand(scene, placement, sample.joints)]
    training = spread([sample for sample in shown if not sample.held_back], _MOST_FRAMES)
    taught = np.array([true_opening(scene, sample) for sample in training])
    if len(shown) - len(training) < _FEWEST_HELD_BACK or not training or np.ptp(taught) < LEAST_USE * abs(jaws.travel):
        return None

    random = np.random.default_rng(0)
    lowest, highest = _range(jaws, taught)
    label_std = _LABEL_STD * abs(jaws.travel)
    openings = np.linspace(lowest - 3 * label_std, highest + 3 * label_std, _OPENINGS)
    others = random.uniform(lowest - label_std, highest + label_std, (len(training), REPAINTINGS))
    crops = [hand_crops(scene, placement, sample, row, random) for sample, row in zip(training, others, strict=True)]
    steps = max(round(STEPS * effort), _FEWEST_STEPS)
    examples = _examples(crops, steps * _BATCH // _PASSES, random)
    inputs = torch.from_numpy(np.array([normalised(one.image) for one in examples])).view(-1, SIZE, SIZE, 3)
    labels = _labels(examples, openings, label_std)
    with alone_and_seeded():
        network = _network()

    def batch_loss() -> Tensor:
        batch = torch.from_numpy(random.integers(len(inputs), size=_BATCH))
        return nn.functional.cross_entropy(network(inputs[batch].permute(0, 3, 1, 2)), labels[batch])

    minimise(network, batch_loss, steps, _WEIGHT_DECAY, partial(progress, _STAGE))
    held_back = [hand_crops(scene, placement, sample, (), random)[0] for sample in shown if sample.held_back]
    reader = replace(_exported(network, placement, openings), least_facing=_least_facing(scene, placement, training))
    return _validated(reader, held_back, abs(jaws.travel))


def _least_facing(scene: SceneModel, placement: Array, samples: list[Sample]) -> float:
    camera = scene.rectifier.pinhole
    facings = [facing(crop_homography(scene.arm, camera, sample.joints, placement), camera) for sample in samples]
    return min(_EDGE_ON, float(np.quantile(facings, _RARE_SHARE)))


def _range(jaws: Jaws, taught: Array) -> tuple[float, float]:
    """Return the lowest and the highest opening to expect. A log may go beyond the URDF's limits."""
    beyond = np.clip(jaws.widest + _BEYOND_WIDEST * jaws.travel, jaws.openings[0], jaws.openings[-1])
    ends = [jaws.shut, beyond, *np.percentile(taught, (1, 99))]
    return min(ends), max(ends)


def _examples(crops: list[list[HandCrop]], count: int, random: np.random.Generator) -> list[HandCrop]:
    """Draw augmented crops from each frame's real one and its repainted ones."""
    real = [variants[0] for variants in crops]
    frames = random.integers(len(crops), size=count)
    variants = np.where(random.random(count) < _REAL_SHARE, 0, random.integers(1, REPAINTINGS + 1, count))
    return [augmented(crops[frame][variant], real, random) for frame, variant in zip(frames, variants, strict=True)]


def _labels(crops: list[HandCrop], openings: Array, std: float) -> Tensor:
    """Spread each crop's true opening over the nearest of `openings`, or over all if its fingers are covered."""
    truths = np.array([crop.opening for crop in crops])
    weights = np.exp(-0.5 * ((truths.clip(openings[0], openings[-1])[:, None] - openings) / std) ** 2)
    hidden = np.interp([crop.covered for crop in crops], _HIDING_SHARES, (0, 1))[:, None]
    labels = (1 - hidden) * weights / weights.sum(axis=1, keepdims=True) + hidden / len(openings)
    return torch.from_numpy(labels).float()


def _network() -> nn.Sequential:
    layers: list[nn.Module] = []
    side = SIZE
    inputs = 3
    for kernel, channels in CONVOLUTIONS:
        layers += [nn.Conv2d(inputs, channels, kernel, STRIDE), nn.ReLU()]
        side = (side - kernel) // STRIDE + 1
        inputs = channels
    layers += [nn.Conv2d(inputs, _HIDDEN_UNITS, side), nn.ReLU(), nn.Conv2d(_HIDDEN_UNITS, _OPENINGS, 1), nn.Flatten()]
    return nn.Sequential(*layers)


def _exported(network: nn.Sequential, placement: Array, openings: Array) -> OpeningReader:
    layers = [layer for layer in network if isinstance(layer, nn.Conv2d)]
    weights = [layer.weight.detach().permute(2, 3, 1, 0).flatten(0, 2).contiguous().numpy() for layer in layers]
    biases = [layer.get_parameter("bias").detach().numpy() for layer in layers]
    return OpeningReader(placement=placement, openings=openings, weights=weights, biases=biases)


def _validated(reader: OpeningReader, held_back: list[HandCrop], travel: float) -> OpeningReader | None:
    """Make a reader as unsure as its errors on unseen frames call for, or drop it if they are too large."""
    scores = torch.from_numpy(np.array([reader.scores(crop.image) for crop in held_back]))
    truths = np.array([crop.opening for crop in held_back])
    if np.median(np.abs(scores.softmax(1).numpy() @ reader.openings - truths)) > WORST_ERROR * travel:
        return None
    labels = _labels(held_back, reader.openings, _LABEL_STD * travel)
    temperature = min(_TEMPERATURES.tolist(), key=lambda one: float(nn.functional.cross_entropy(scores / one, labels)))
    return replace(
        reader,
        weights=[*reader.weights[:-1], reader.weights[-1] / temperature],
        biases=[*reader.biases[:-1], reader.biases[-1] / temperature],
    )
