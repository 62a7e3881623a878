"""Learn the snakes' evidence from search lines laid a known distance off the true outline."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.perception.frame.background import Background
from armsight.perception.frame.pyramid import LEVELS, FramePyramid, Pyramid
from armsight.perception.snakes.appearance import Appearance
from armsight.perception.snakes.line_scorer import LEAST_STD, LineScorer
from armsight.perception.snakes.outline import Outline, RenderedOutline, project, trace
from armsight.perception.snakes.profiles import FEATURES, OFFSETS, REACH, Profiles, compare, read_profiles
from armsight.perception.training.augmentation import blur_motion, clutter, degrade, obstruct, relight
from armsight.perception.training.crops import framed
from armsight.perception.training.samples import Sample
from armsight.values import Array, Progress

PICTURES = 700
STEPS = 3000
BATCH = 512
WIDTHS = (FEATURES, 48, 24, 3)
_LINES_AT_LEVEL = (260, 160, 110, 70)
_ASTRAY_SHARE = 0.2
_FINGER_EMPHASIS = 3


def train_line_scorer(
    arm: Arm,
    camera: Camera,
    samples: Sequence[Sample],
    looks: Sequence[tuple[Appearance, Background]],
    effort: float,
    progress: Progress,
) -> LineScorer:
    """`looks` holds, for each fold, what was learned without it."""
    rng = np.random.default_rng(0)
    lessons = []
    pictures = int(PICTURES * effort**0.5)
    for n in range(pictures):
        sample = samples[n * len(samples) // pictures]
        lessons += _lessons(arm, camera, sample, *looks[sample.fold], rng)
        progress("Learning the outline", 0.3 * n / pictures)
    *profiles, links, offsets = (np.concatenate(column) for column in zip(*lessons, strict=True))

    torch.manual_seed(0)
    network = LineNetwork(len(arm.links))
    steps = int(STEPS * effort)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        batch = rng.integers(len(offsets), size=BATCH)
        features = torch.from_numpy(compare(*(column[batch] for column in profiles)).T)
        optimiser.zero_grad()
        network.nll(features, torch.from_numpy(links[batch]), torch.from_numpy(offsets[batch])).backward()
        optimiser.step()
        schedule.step()
        progress("Learning the outline", 0.3 + 0.7 * (step + 1) / steps)
    return network.export()


class LineNetwork(nn.Module):
    """`LineScorer`, in a form that can be trained."""

    def __init__(self, link_count: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(inputs, outputs) for inputs, outputs in pairwise(WIDTHS))
        self.link_biases = nn.Parameter(torch.zeros(link_count, WIDTHS[1]))
        self.log_edge_weight = nn.Parameter(torch.tensor(-1.0))

    def forward(self, features: Tensor, links: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Log shares with "not here" last, offsets and std."""
        first, *others = self.layers
        values = first(features) + nn.functional.embedding(links, self.link_biases)[:, None]
        for layer in others:
            values = layer(values.relu())
        region, nudge, spread = values.permute(2, 0, 1).contiguous()
        odds = nn.functional.pad(region + self.log_edge_weight.exp() * features[..., 0], (0, 1))
        return (
            odds.log_softmax(1),
            torch.arange(-REACH, REACH + 1) + nudge.tanh(),
            LEAST_STD + 0.5 + 0.5 * spread.tanh(),
        )

    def nll(self, features: Tensor, links: Tensor, truth: Tensor) -> Tensor:
        """The mean negative log likelihood of the true offsets; NaN stands for "not here"."""
        shares, offsets, std = self(features, links)
        misses = (offsets - truth.nan_to_num()[:, None]) / std
        found = shares[:, :OFFSETS] - 0.5 * misses.square().clamp(max=60) - std.log()
        return -torch.where(truth.isnan(), shares[:, OFFSETS], found.logsumexp(1)).mean()

    def export(self) -> LineScorer:
        values = [parameter.detach().numpy() for parameter in self.layers.parameters()]
        weights = [np.ascontiguousarray(matrix.T) for matrix in values[::2]]
        return LineScorer(weights, values[1::2], self.link_biases.detach().numpy(), self.log_edge_weight.exp().item())


def _lessons(
    arm: Arm, camera: Camera, sample: Sample, appearance: Appearance, background: Background, rng: np.random.Generator
) -> list[tuple[Array, ...]]:
    """Profiles and true offsets at every level, from one frame under random hardship."""
    error = rng.normal(0, rng.choice([0.004, 0.015, 0.04]), len(arm.joints)) * np.where(arm.slides, 0.1, 1)
    rendering = appearance.render(arm, camera, sample.joints + error)
    outline = trace(rendering, len(arm.links))
    true_pixels = project(arm, camera, outline, sample.joints)[0]
    image = sample.image.copy()
    size_px = camera.width / 10
    cover = framed(rendering.image[..., 3], rendering.surface.corner, camera.height, camera.width)
    hidden = obstruct(image, rng, cover, size_px)
    image = blur_motion(image, rng, cover, size_px / 8)
    hidden |= clutter(image, rng, rng.choice([0, 0, 8]), size_px)
    picture = FramePyramid(Pyramid(degrade(relight(image, rng), rng)), np.ones(3))
    if rng.random() < 0.5:
        changed = background.image.copy()
        clutter(changed, rng, 25, size_px)
        background = replace(background, image=changed)

    shown = np.flatnonzero(camera.contains(true_pixels))
    lessons: list[tuple[Array, ...]] = []
    for level in range(LEVELS if len(shown) else 0):
        probabilities = np.where(np.isin(outline.links[shown], arm.chain) | (level > 0), 1, _FINGER_EMPHASIS)
        chosen = rng.choice(shown, _LINES_AT_LEVEL[level], p=probabilities / probabilities.sum())
        lines = Outline(*(field[chosen] for field in outline))
        pixels = true_pixels[chosen]
        offsets = rng.uniform(-REACH - 0.5, REACH + 0.5, len(chosen))
        astray = rng.random(len(chosen)) < _ASTRAY_SHARE
        offsets[astray] = rng.choice([-1, 1], astray.sum()) * (REACH + 1 + rng.exponential(12, astray.sum()))
        sideways = rng.normal(0, np.where(astray, 8, 0.6))[:, None] * lines.normals[:, ::-1] * (1, -1)
        centres = pixels + (sideways - offsets[:, None] * lines.normals) * 2**level
        x, y = pixels.round().astype(int).clip(0, (camera.width - 1, camera.height - 1)).T
        offsets[astray | (hidden[y, x] > 0)] = np.nan
        profiles: Profiles = read_profiles(
            picture, background, RenderedOutline(rendering, lines, sample.joints + error), centres, level
        )
        lessons.append((*profiles, lines.links, offsets.astype(np.float32)))
    return lessons
