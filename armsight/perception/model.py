"""All that perception learns in teaching, and how a station stores it."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from armsight.geometry.arm import Arm
from armsight.perception.bias import BiasMap
from armsight.perception.detection.detector import Detector
from armsight.perception.frame.background import Background
from armsight.perception.frame.rectifier import Rectifier
from armsight.perception.hand.reader import OpeningReader
from armsight.perception.posture_prior import PosturePrior
from armsight.perception.snakes.appearance import Appearance, Voxels
from armsight.perception.snakes.line_scorer import LineScorer
from armsight.perception.snakes.snakes import Snakes
from armsight.perception.support import SupportBaseline
from armsight.perception.uncertainty import Uncertainty

_STORED_FIELDS = {
    "view": {"camera": "camera", "scale": "scale", "margins": "margins"},
    "background": {"image": "image", "clear": "clear", "matrix": "matrix"},
    "appearance": {"voxels": "voxels", "colours": "colours", "light": "light"},
    "evidence": {"weights": "weights", "biases": "biases", "link_biases": "link_biases", "edge_weight": "edge_weight"},
    "detector": {"onnx": "onnx", "size": "size", "links": "links", "landmarks": "landmarks"},
    "norms": {
        "link_support": "link_support",
        "likeness": "similarity",
        "wobble_px": "wobble_px",
        "least_change": "least_noise",
    },
    "habits": {"examples": "examples", "covariance": "covariance"},
    "uncertainty": {"scale": "scale", "floor": "floor", "stretch": "stretch"},
}
"""The file format: for each stored part, its keys and the fields that they fill. A field may be renamed, a key not."""


@dataclass(frozen=True, eq=False, kw_only=True)
class CameraModel:
    """What is learned for one camera in one place."""

    rectifier: Rectifier
    background: Background
    appearance: Appearance
    line_scorer: LineScorer
    detector: Detector
    baseline: SupportBaseline
    opening_reader: OpeningReader | None = None
    """None if the hand cannot be read from this camera. The snakes alone then give its opening."""

    @property
    def wobble_px(self) -> float:
        """The camera's largest shift in teaching, in its own pixels."""
        return self.baseline.wobble_px / self.rectifier.scale

    def snakes(self, arm: Arm, withheld: tuple[int, ...] = ()) -> Snakes:
        """Make the snakes that measure the arm in this camera's frames, with none on the `withheld` links."""
        return Snakes(arm, self.rectifier.pinhole, self.appearance, self.background, self.line_scorer, withheld)


@dataclass(frozen=True, eq=False, kw_only=True)
class PerceptionModel:
    """What is known of the arm, whichever camera looks at it, and the model of the camera that does."""

    arm: Arm
    posture_prior: PosturePrior
    uncertainty: Uncertainty
    camera_model: CameraModel
    bias: BiasMap | None = None
    """None if this camera's errors do not repeat."""

    def with_camera_parts(self, **parts: Any) -> Self:
        """Return a copy with these fields of the camera's model replaced."""
        return replace(self, camera_model=replace(self.camera_model, **parts))

    def to_dict(self) -> dict[str, Any]:
        """Return the model as a station stores it, without the arm, which its cameras share."""
        parts: dict[str, Any] = {
            "view": self.camera_model.rectifier,
            "background": self.camera_model.background,
            "appearance": self.camera_model.appearance,
            "evidence": self.camera_model.line_scorer,
            "detector": self.camera_model.detector,
            "habits": self.posture_prior,
            "norms": self.camera_model.baseline,
            "uncertainty": self.uncertainty,
        }
        reader = self.camera_model.opening_reader
        stored: dict[str, Any] = {"bias": self.bias and vars(self.bias), "opening_reader": reader and vars(reader)}
        for name, part in parts.items():
            values = asdict(part)
            stored[name] = {key: values[field] for key, field in _STORED_FIELDS[name].items()}
        return stored

    @classmethod
    def from_dict(cls, stored: dict[str, Any], arm: Arm) -> Self:
        """Read what `to_dict` returned."""

        def fields(name: str) -> dict[str, Any]:
            return {field: stored[name][key] for key, field in _STORED_FIELDS[name].items()}

        appearance = fields("appearance")
        appearance["voxels"] = Voxels(*appearance["voxels"])
        camera_model = CameraModel(
            rectifier=Rectifier.from_dict(fields("view")),
            background=Background(**fields("background")),
            appearance=Appearance(**appearance),
            line_scorer=LineScorer(**fields("evidence")),
            detector=Detector(**fields("detector")),
            baseline=SupportBaseline(**fields("norms")),
            opening_reader=OpeningReader(**stored["opening_reader"]) if stored.get("opening_reader") else None,
        )
        return cls(
            arm=arm,
            posture_prior=PosturePrior(**fields("habits")),
            uncertainty=Uncertainty(**fields("uncertainty")),
            camera_model=camera_model,
            bias=BiasMap(**stored["bias"]) if stored.get("bias") else None,
        )
