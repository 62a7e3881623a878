"""Train the line scorer on search lines that are laid a known distance off the true outline."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from armsight.perception.frame.background import Background
from armsight.perception.frame.pyramid import FramePyramid, Pyramid
from armsight.perception.snakes.appearance import Rendering
from armsight.perception.snakes.line_scorer import LEAST_STD, LineScorer
from armsight.perception.snakes.outline import RenderedOutline, project, trace
from armsight.perception.snakes.profiles import FEATURES, OFFSETS, REACH, LinePictures, compare, read_profiles
from armsight.perception.training.augmentation import blur_motion, clutter, degrade, obstruct, one_of, relight
from armsight.perception.training.crops import framed
from armsight.perception.training.optimiser import alone_and_seeded, minimise
from armsight.perception.training.samples import Sample
from armsight.perception.training.scene_model import SceneModel
from armsight.values import Array, Progress

PICTURES = 600
STEPS = 800
BATCH = 512
WEIGHT_DECAY = 0.02
WIDTHS = (FEATURES, 48, 24, 3)
_LINES_AT_LEVEL = (260, 160, 110, 70)
_POSTURE_ERRORS = (0.004, 0.015, 0.04)
"""In radians, and a tenth of it in metres. The rendering is off by one of these, as it is while tracking."""
_ASTRAY_SHARE = 0.2
"""So many lines miss their point altogether, to teach "not here"."""
_ASTRAY_STEPS = 12
"""How far beyond its line such a point lies, on average."""
_SIDEWAYS_STD = 0.6
_ASTRAY_SIDEWAYS_STD = 8
"""In steps, like the last: how far a line lies to the side of its point."""
_FINGER_EMPHASIS = 3
"""Fingers have few points and matter much, so the finest level draws theirs this many times as often."""
_STAGE = "Learning the outline"
_READING_SHARE = 0.45
"""The part of the stage's time that goes on making the examples."""


def train_line_scorer(scene: SceneModel, effort: float, progress: Progress) -> LineScorer:
    """Train on augmented teaching frames. `effort` scales the number of steps."""
    rng = np.random.default_rng(0)
    samples = scene.training_samples
    pictures = int(PICTURES * effort**0.5)
    examples = []
    for n in range(pictures):
        examples += _examples(scene, samples[n * len(samples) // pictures], rng)
        progress(_STAGE, _READING_SHARE * n / pictures)
    *profiles, links, offsets = (np.concatenate(column) for column in zip(*examples, strict=True))

    with alone_and_seeded():
        network = LineNetwork(len(scene.arm.links))

    def batch_loss() -> Tensor:
        batch = rng.integers(len(offsets), size=BATCH)
        features = compare(*(column[batch].T.copy() for column in profiles)).T
        return network.nll(torch.from_numpy(features), torch.from_numpy(links[batch]), torch.from_numpy(offsets[batch]))

    def tell(done: float) -> None:
        progress(_STAGE, _READING_SHARE + (1 - _READING_SHARE) * done)

    minimise(network, batch_loss, int(STEPS * effort), WEIGHT_DECAY, tell)
    return network.export()


class LineNetwork(nn.Module):
    """`LineScorer`, in a form that can be trained."""

    def __init__(self, link_count: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(inputs, outputs) for inputs, outputs in pairwise(WIDTHS))
        self.link_biases = nn.Parameter(torch.zeros(link_count, WIDTHS[1]))
        self.log_edge_weight = nn.Parameter(torch.tensor(-1.0))

    def forward(self, features: Tensor, links: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the log shares with "not here" last, the offsets, and their standard deviations."""
        first, *others = cast(Iterable[nn.Linear], self.layers)
        planes = features.permute(2, 1, 0)  # As `compare` lays them out.
        biases = nn.functional.embedding(links, self.link_biases + first.bias).T
        values = ((first.weight @ planes.flatten(1)).unflatten(1, (OFFSETS, -1)) + biases[:, None]).flatten(1)
        for layer in others:
            values = torch.addmm(layer.bias[:, None], layer.weight, values.relu())
        region, nudge, spread = values.unflatten(1, (OFFSETS, -1))
        odds = nn.functional.pad(region + self.log_edge_weight.exp() * planes[0], (0, 0, 0, 1))
        return (
            odds.log_softmax(0).T,
            torch.arange(-REACH, REACH + 1) + nudge.tanh().T,
            LEAST_STD + 0.5 + 0.5 * spread.tanh().T,
        )

    def nll(self, features: Tensor, links: Tensor, truth: Tensor) -> Tensor:
        """Return the mean negative log likelihood of the true offsets, in which NaN stands for "not here"."""
        shares, offsets, std = self(features, links)
        misses = (offsets - truth.nan_to_num()[:, None]) / std
        found = shares[:, :OFFSETS] - 0.5 * misses.square().clamp(max=60) - std.log()
        return -torch.where(truth.isnan(), shares[:, OFFSETS], found.logsumexp(1)).mean()

    def export(self) -> LineScorer:
        """Copy the weights into a line scorer, which runs without torch."""
        values = [parameter.detach().numpy() for parameter in self.layers.parameters()]
        weights = [np.ascontiguousarray(matrix.T) for matrix in values[::2]]
        return LineScorer(weights, values[1::2], self.link_biases.detach().numpy(), self.log_edge_weight.exp().item())


def _examples(scene: SceneModel, sample: Sample, rng: np.random.Generator) -> list[tuple[Array, ...]]:
    """Make the profiles, links and true offsets of some lines on each level of one augmented frame."""
    arm = scene.arm
    camera = scene.rectifier.pinhole
    appearance, background = scene.fold_models[sample.fold]
    error = rng.normal(0, one_of(rng, _POSTURE_ERRORS), len(arm.joints)) * np.where(arm.slides, 0.1, 1)
    guess = sample.joints + error
    rendering = appearance.render(arm, camera, guess)
    outline = trace(rendering, len(arm.links))
    true_pixels = project(arm, camera, outline, sample.joints)[0]
    frame, background, hidden = _augmented(sample.image, background, rendering, rng)
    shown = np.flatnonzero(camera.contains(true_pixels))
    if not len(shown):
        return []

    examples: list[tuple[Array, ...]] = []
    for level, count in enumerate(_LINES_AT_LEVEL):
        emphasis = np.where(np.isin(outline.links[shown], arm.chain) | (level > 0), 1, _FINGER_EMPHASIS)
        chosen = rng.choice(shown, count, p=emphasis / emphasis.sum())
        lines = outline.subset(chosen)
        pixels = true_pixels[chosen]
        moves, offsets = _displacements(lines.normals, rng)
        x, y = pixels.round().astype(int).clip(0, (camera.width - 1, camera.height - 1)).T
        offsets[hidden[y, x] > 0] = np.nan
        rendered = RenderedOutline(rendering, lines, guess)
        pictures = LinePictures.of(frame, background, rendered, pixels + moves * 2**level, level)
        profiles = read_profiles(pictures, np.arange(count), REACH)
        by_line = [np.ascontiguousarray(field.T) for field in profiles]  # So that a batch is quickly drawn.
        examples.append((*by_line, lines.links, offsets.astype(np.float32)))
    return examples


def _augmented(
    image: Array, background: Background, rendering: Rendering, rng: np.random.Generator
) -> tuple[FramePyramid, Background, Array]:
    """Return the frame and the background with random changes, and a mask of what now hides the scene."""
    image = image.copy()
    height, width = image.shape[:2]
    size_px = width / 10
    cover = framed(rendering.image[..., 3], rendering.surface.corner, height, width)
    hidden = obstruct(image, rng, cover, size_px)
    image = blur_motion(image, rng, cover, size_px / 8)
    hidden |= clutter(image, rng, one_of(rng, [0, 0, 8]), size_px)
    frame = FramePyramid(Pyramid(degrade(relight(image, rng), rng)), np.ones(3))
    if rng.random() < 0.5:
        changed = background.image.copy()
        clutter(changed, rng, 25, size_px)
        background = replace(background, image=changed)
    return frame, background, hidden


def _displacements(normals: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw each line's move off its point, and the point's offset on the moved line or NaN. Both are in steps."""
    offsets = rng.uniform(-REACH - 0.5, REACH + 0.5, len(normals))
    is_astray = rng.random(len(normals)) < _ASTRAY_SHARE
    sides = rng.choice([-1, 1], is_astray.sum())
    offsets[is_astray] = sides * (REACH + 1 + rng.exponential(_ASTRAY_STEPS, is_astray.sum()))
    tangents = normals[:, ::-1] * (1, -1)
    sideways = rng.normal(0, np.where(is_astray, _ASTRAY_SIDEWAYS_STD, _SIDEWAYS_STD))
    moves = sideways[:, None] * tangents - offsets[:, None] * normals
    return moves, np.where(is_astray, np.nan, offsets)
