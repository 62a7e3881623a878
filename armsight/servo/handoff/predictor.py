"""The hand-off predictor: 13 inputs to the 6 numbers of a pose, which is checked before it is given out."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from armsight.geometry.cell import Cell
from armsight.geometry.transforms import transform
from armsight.servo.handoff import checks
from armsight.servo.handoff.samples import COUNT, HandoffSamples, simulate
from armsight.servo.networks.model_file import load_model
from armsight.servo.networks.network import Network
from armsight.servo.networks.training import Training, train
from armsight.storage import pack, write_atomically
from armsight.values import Array, Progress, no_progress

FORMAT_VERSION = 1
UNITS = 26
_KIND = "hand-off predictor"
# The network's inputs: three corners in the fixed camera, the tool's encoded pose, and the proximity.
_CORNERS = slice(0, 6)
_TOOL = slice(6, 12)
_PROXIMITY = 12

TOOL_MARGIN = 0.25
LEAST_TOOL_MARGIN = 0.02
"""The tool may be outside the trained range by that share of it, and this many metres or radians more."""
CORNER_STD_PX = 10.0
"""Is added to each direction in which the corners vary, so that noise does not make a request look new."""
GAP_FACTOR = 1.5
GAP_MARGIN = 0.1
"""Corners may be that many times as far from a sample as the loneliest sample is from another, and this much more."""


class Handoff(NamedTuple):
    """Either a pose, or the reason why there is none."""

    base_from_tool: Array | None = None
    joints: Array | None = None
    """Known if the predictor has a cell. Then the pose has passed the checks of reach, joint limits and visibility."""
    refusal: str = ""


@dataclass(frozen=True, eq=False)
class HandoffPredictor:
    """Predicts, from the fixed camera's view of a target, a pose from which the hand camera can servo."""

    network: Network
    reference: Array
    """The rotation that poses are encoded against: the hand-offs' mean, which over a table is straight down."""
    inputs: Array
    """The samples' inputs, which say what the network may be asked."""
    cell: Cell | None

    @property
    def proximities(self) -> tuple[float, float]:
        """The trained range, rounded outwards to centimetres."""
        centimetres = (100 * self.inputs[:, _PROXIMITY]).round(6)
        return float(np.floor(centimetres.min()) / 100), float(np.ceil(centimetres.max()) / 100)

    def predict(self, corners_px: ArrayLike, base_from_tool: Array, proximity: float | None = None) -> Handoff:
        """Predict a hand-off, or refuse one that lies outside the training or fails the checks.

        Args:
            corners_px: The target's corners in the fixed camera. The network reads the first three.
            base_from_tool: The tool's present pose, as a 4x4 transform in metres.
            proximity: How far from the target the hand camera shall be, in metres. By default, the middle of the
                trained range.
        """
        corners = np.asarray(corners_px, float)
        proximity = float(np.mean(self.proximities)) if proximity is None else proximity
        refusal = checks.malformed(corners, base_from_tool) or self._outside_training(
            corners, base_from_tool, proximity
        )
        if refusal:
            return Handoff(refusal=refusal)
        pose = self.pose(corners, base_from_tool, proximity)
        if self.cell is None:
            return Handoff(pose)
        joints, refusal = checks.try_out(self.cell, pose, corners)
        return Handoff(refusal=refusal) if refusal else Handoff(pose, joints)

    def pose(self, corners_px: Array, base_from_tool: Array, proximity: float) -> Array:
        """Compute the network's `base_from_tool`, with no checks."""
        encoded = self.network(np.r_[corners_px[:3].ravel(), encode(base_from_tool, self.reference), proximity])
        pose = transform(encoded[3:], encoded[:3])
        pose[:3, :3] = pose[:3, :3] @ self.reference
        return pose

    def checked_in(self, cell: Cell) -> Self:
        """Return the same network, with its poses checked against this cell."""
        return replace(self, cell=cell)

    def save(self, path: Path) -> None:
        """Write the predictor's file, with its cell if it has one."""
        content = {
            "network": asdict(self.network),
            "reference": self.reference,
            "taught": self.inputs,
            "cell": None if self.cell is None else self.cell.to_dict(),
        }
        write_atomically(path, pack(_KIND, FORMAT_VERSION, content))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a file that `save` or `armsight servo train` wrote."""
        return load_model(path, _KIND, FORMAT_VERSION, cls._from_dict)

    @classmethod
    def _from_dict(cls, stored: dict[str, Any]) -> Self:
        cell = stored["cell"] and Cell.from_dict(stored["cell"])
        return cls(Network(**stored["network"]), stored["reference"], stored["taught"], cell)

    def _outside_training(self, corners: Array, base_from_tool: Array, proximity: float) -> str:
        least, greatest = self.proximities
        if not least - 1e-6 <= proximity <= greatest + 1e-6:
            return f"The proximity {proximity:g} m is outside what was trained: {least:g} to {greatest:g} m."
        low = self.inputs[:, _TOOL].min(axis=0)
        high = self.inputs[:, _TOOL].max(axis=0)
        margin = TOOL_MARGIN * (high - low) + LEAST_TOOL_MARGIN
        tool = encode(base_from_tool, self.reference)
        if (tool < low - margin).any() or (tool > high + margin).any():
            return "The tool's pose is outside what was trained. Move the arm nearer to where its starts were."
        scaling, tree, farthest = self._corners
        if tree.query(corners[:3].ravel() @ scaling)[0] > farthest:
            return "The corners are outside what was trained: the target's place, turn, size or their order differs."
        return ""

    @cached_property
    def _corners(self) -> tuple[Array, KDTree, float]:
        """The whitening of the trained corners, their tree, and how far a request may be from them."""
        corners = self.inputs[:, _CORNERS]
        variances, axes = np.linalg.eigh(np.cov(corners, rowvar=False))
        scaling = axes / np.sqrt(variances + CORNER_STD_PX**2)
        tree = KDTree(corners @ scaling)
        distances, _ = tree.query(tree.data, 2)
        widest_gap = float(distances[:, 1].max())
        return scaling, tree, GAP_FACTOR * widest_gap + GAP_MARGIN


def encode(poses: Array, reference: Array) -> Array:
    """Turn poses (..., 4, 4) into six numbers each: the position, and the rotation vector from `reference`.

    Absolute angles would wrap when the tool looks down.
    """
    turns = Rotation.from_matrix(poses[..., :3, :3] @ reference.T).as_rotvec()
    return np.concatenate([poses[..., :3, 3], turns], axis=-1)


def fit_handoff(
    samples: HandoffSamples,
    cell: Cell | None = None,
    kind: str = "mlp",
    units: int = UNITS,
    *,
    seed: int = 0,
    progress: Progress = no_progress,
) -> tuple[HandoffPredictor, Training]:
    """Train a network of this kind and size on samples. Return the predictor and the record of its training."""
    reference = Rotation.from_matrix(samples.poses[:, :3, :3]).mean().as_matrix()
    inputs = np.column_stack([samples.corners_px.reshape(-1, 6), encode(samples.tools, reference), samples.proximities])
    training = train(inputs, encode(samples.poses, reference), kind, units, seed=seed, progress=progress)
    return HandoffPredictor(training.network, reference, inputs, cell), training


def train_handoff(cell: Cell, seed: int = 0, progress: Progress = no_progress) -> HandoffPredictor:
    """Train the default predictor on simulated samples of a cell, which takes a few seconds."""
    return fit_handoff(simulate(cell, COUNT, seed), cell, seed=seed, progress=progress)[0]
