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


class Handoff(NamedTuple):
    """Either a pose, or the reason why there is none."""

    base_from_tool: Array | None = None
    joints: Array | None = None
    """Known if the predictor has a cell. Then the pose has passed the checks of reach, joint limits and visibility."""
    refusal: str = ""


@dataclass(frozen=True, eq=False)
class HandoffPredictor:
    network: Network
    reference: Array
    """The rotation that poses are encoded against: the hand-offs' mean, which over a table is straight down."""
    taught: Array
    """The samples' inputs, which say what the network may be asked."""
    cell: Cell | None

    @property
    def proximities(self) -> tuple[float, float]:
        """The trained range, rounded outwards to centimetres."""
        centimetres = (100 * self.taught[:, 12]).round(6)
        return float(np.floor(centimetres.min()) / 100), float(np.ceil(centimetres.max()) / 100)

    def predict(self, corners_px: ArrayLike, base_from_tool: Array, proximity: float | None = None) -> Handoff:
        """`corners_px` are the target's corners in the fixed camera, of which the network reads the first three."""
        corners = np.asarray(corners_px, float)
        proximity = float(np.mean(self.proximities)) if proximity is None else proximity
        if refusal := checks.malformed(corners, base_from_tool) or self._untaught(corners, base_from_tool, proximity):
            return Handoff(refusal=refusal)
        pose = self.pose(corners, base_from_tool, proximity)
        if self.cell is None:
            return Handoff(pose)
        joints, refusal = checks.try_out(self.cell, pose, corners)
        return Handoff(refusal=refusal) if refusal else Handoff(pose, joints)

    def pose(self, corners_px: Array, base_from_tool: Array, proximity: float) -> Array:
        """The network's answer, unchecked."""
        encoded = self.network(np.r_[corners_px[:3].ravel(), encode(base_from_tool, self.reference), proximity])
        pose = transform(encoded[3:], encoded[:3])
        pose[:3, :3] = pose[:3, :3] @ self.reference
        return pose

    def checked_in(self, cell: Cell) -> Self:
        """The same network, with its poses checked against this cell."""
        return replace(self, cell=cell)

    def save(self, path: Path) -> None:
        content = {**vars(self), "network": asdict(self.network), "cell": self.cell and self.cell.to_dict()}
        content.pop("_corners", None)
        write_atomically(path, pack(_KIND, FORMAT_VERSION, content))

    @classmethod
    def load(cls, path: Path) -> Self:
        return load_model(path, _KIND, FORMAT_VERSION, cls._from_dict)

    @classmethod
    def _from_dict(cls, stored: dict[str, Any]) -> Self:
        cell = stored["cell"] and Cell.from_dict(stored["cell"])
        return cls(Network(**stored["network"]), stored["reference"], stored["taught"], cell)

    def _untaught(self, corners: Array, base_from_tool: Array, proximity: float) -> str:
        least, greatest = self.proximities
        if not least - 1e-6 <= proximity <= greatest + 1e-6:
            return f"The proximity {proximity:g} m is outside what was trained: {least:g} to {greatest:g} m."
        low = self.taught.min(axis=0)
        high = self.taught.max(axis=0)
        tool = encode(base_from_tool, self.reference)
        slack = 0.25 * (high - low)[6:12] + 0.02
        if (np.abs(tool - (low + high)[6:12] / 2) > (high - low)[6:12] / 2 + slack).any():
            return "The tool's pose is outside what was trained. Move the arm nearer to where its starts were."
        scaling, tree, farthest = self._corners
        if tree.query(corners[:3].ravel() @ scaling)[0] > farthest:
            return "The corners are outside what was trained: the target's place, turn, size or their order differs."
        return ""

    @cached_property
    def _corners(self) -> tuple[Array, KDTree, float]:
        """The taught corners in a space where each way of varying counts alike, and how far apart they lie there."""
        variances, axes = np.linalg.eigh(np.cov(self.taught[:, :6], rowvar=False))
        scaling = axes / np.sqrt(variances + 10.0**2)
        tree = KDTree(self.taught[:, :6] @ scaling)
        return scaling, tree, 1.5 * float(tree.query(tree.data, 2)[0][:, 1].max()) + 0.1


def encode(poses: Array, reference: Array) -> Array:
    """Position, and the rotation vector of the turn from `reference`: absolute angles wrap when looking down."""
    return np.concatenate([poses[..., :3, 3], Rotation.from_matrix(poses[..., :3, :3] @ reference.T).as_rotvec()], -1)


def fit_handoff(
    samples: HandoffSamples,
    cell: Cell | None = None,
    kind: str = "mlp",
    units: int = UNITS,
    *,
    seed: int = 0,
    progress: Progress = no_progress,
) -> tuple[HandoffPredictor, Training]:
    reference = Rotation.from_matrix(samples.poses[:, :3, :3]).mean().as_matrix()
    inputs = np.column_stack([samples.corners_px.reshape(-1, 6), encode(samples.tools, reference), samples.proximities])
    training = train(inputs, encode(samples.poses, reference), kind, units, seed=seed, progress=progress)
    return HandoffPredictor(training.network, reference, inputs, cell), training


def train_handoff(cell: Cell, seed: int = 0, progress: Progress = no_progress) -> HandoffPredictor:
    """The default network, trained on simulated samples of the cell in a few seconds."""
    return fit_handoff(simulate(cell, COUNT, seed), cell, seed=seed, progress=progress)[0]
