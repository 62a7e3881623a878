"""How a run stores each frame: a record of fixed size, and the contours as bytes of varying length."""

import numpy as np

from armsight.agent.station_info import StationInfo
from armsight.values import UNKNOWN, Array, Interpretation, LinkEstimate, Posture

POINT_BYTES = 4
"""A contour point is two 16-bit integers."""
_STEPS_ACROSS = 16384
"""Along the picture's longer side. Half of the integers' range is left for points that lie outside the picture."""
_BREAK = np.iinfo(np.int16).min
"""Stands for NaN in a contour."""
_NONE = -1
"""Stands for a missing index in a record."""


class FrameCodec:
    """Turns an `Interpretation` into a record and contour bytes, and back.

    In a record, a number that is not known is NaN and an index -1. Of the covariance, only the diagonal is kept.
    The contour bytes hold each link's points, and then the reason for a lost track as UTF-8.

    Attributes:
        dtype: The record's fields.
    """

    def __init__(self, scene: StationInfo) -> None:
        self._scene = scene
        self._link_indices = {link.name: index for index, link in enumerate(scene.arm.links)}
        self._predicate_indices = {predicate: index for index, predicate in enumerate(scene.predicates)}
        self._steps_per_px = _STEPS_ACROSS / max(scene.camera.width, scene.camera.height)
        joints = (len(scene.arm.joints),)
        links = (len(scene.arm.links),)
        self.dtype = np.dtype(
            [
                ("time", "<f8"),
                ("tracking", "?"),
                ("predicate", "<i4"),
                ("confidence", "<f4"),
                ("unit", "<i4"),
                ("joints", "<f4", joints),
                ("deviations", "<f4", joints),
                ("prediction", "<f4", joints),
                ("encoders", "<f4", joints),
                ("unchecked", "?", joints),
                ("link_confidence", "<f4", links),
                ("link_centre_px", "<f4", (*links, 2)),
                ("link_points", "<u4", links),
                ("contours_offset", "<u8"),
                ("contours_bytes", "<u4"),
            ]
        )

    def encode(self, seen: Interpretation, offset: int = 0) -> tuple[Array, bytes]:
        """Make a frame's record and contour bytes. `offset` is where those bytes will lie in their file."""
        record = np.zeros((), self.dtype)
        posture = seen.posture if seen.status == "tracking" else None
        record["time"] = seen.time
        record["tracking"] = posture is not None
        record["predicate"] = self._predicate_indices.get(seen.predicate, _NONE)
        record["confidence"] = seen.confidence
        record["unit"] = _NONE if seen.unit is None else seen.unit
        record["joints"] = posture.joints if posture else np.nan
        record["deviations"] = posture.deviations if posture else np.nan
        record["prediction"] = np.nan if seen.prediction is None else seen.prediction
        record["encoders"] = np.nan if seen.encoders is None else seen.encoders
        record["unchecked"] = [name in seen.unchecked for name in self._scene.arm.joint_names]
        contours = self._encode_links(seen.links, record) + seen.reason.encode()
        record["contours_offset"] = offset
        record["contours_bytes"] = len(contours)
        return record, contours

    def decode(self, record: Array, contours: bytes) -> Interpretation:
        """Rebuild a frame's interpretation, without its movements and faults."""
        posture = None
        if record["tracking"]:
            variances = record["deviations"].astype(float) ** 2
            posture = Posture(record["joints"].astype(float), np.diag(variances))
        predicates = self._scene.predicates
        has_predicate = 0 <= record["predicate"] < len(predicates)
        return Interpretation(
            time=float(record["time"]),
            status="tracking" if record["tracking"] else "lost",
            reason=self.reason(record, contours),
            posture=posture,
            links=self._decode_links(record, contours),
            prediction=_unless_unknown(record["prediction"]),
            predicate=predicates[record["predicate"]] if has_predicate else UNKNOWN,
            confidence=float(record["confidence"]),
            unit=None if record["unit"] < 0 else int(record["unit"]),
            encoders=_unless_unknown(record["encoders"]),
            unchecked=self.unchecked(record),
        )

    def reason(self, record: Array, contours: bytes) -> str:
        """Read why the arm is lost in a frame, without decoding its contours."""
        start = POINT_BYTES * int(record["link_points"].sum())
        return contours[start:].decode(errors="replace")

    def unchecked(self, record: Array) -> tuple[str, ...]:
        """Name the joints that a frame could not check."""
        names = self._scene.arm.joint_names
        return tuple(names[index] for index in np.flatnonzero(record["unchecked"]))

    def _encode_links(self, links: tuple[LinkEstimate, ...], record: Array) -> bytes:
        """Fill the record's fields for links, and return their contours' points."""
        record["link_confidence"] = np.nan
        record["link_centre_px"] = np.nan
        by_index = {self._link_indices[link.link]: link for link in links}
        contours = [np.zeros((0, 2))]
        for index, link in sorted(by_index.items()):
            record["link_confidence"][index] = link.confidence
            record["link_centre_px"][index] = link.centre_px
            record["link_points"][index] = len(link.contour_px)
            contours.append(link.contour_px)
        steps = np.rint(np.concatenate(contours) * self._steps_per_px).clip(_BREAK + 1, -_BREAK - 1)
        return np.where(np.isnan(steps), _BREAK, steps).astype("<i2").tobytes()

    def _decode_links(self, record: Array, contours: bytes) -> tuple[LinkEstimate, ...]:
        counts = record["link_points"].astype(int)
        steps = np.frombuffer(contours, "<i2", 2 * counts.sum()).reshape(-1, 2)
        points = np.where(steps == _BREAK, np.nan, steps / self._steps_per_px)
        snakes = np.split(points, counts.cumsum()[:-1])
        estimates = []
        for index, link in enumerate(self._scene.arm.links):
            confidence = float(record["link_confidence"][index])
            if not np.isnan(confidence):
                centre = tuple(record["link_centre_px"][index].tolist())
                estimates.append(LinkEstimate(link.name, centre, confidence, snakes[index]))
        return tuple(estimates)


def _unless_unknown(values: Array) -> Array | None:
    return None if np.isnan(values).all() else values.astype(float)
