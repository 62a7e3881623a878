"""How a run stores each frame: a record of fixed size, and the contours as bytes of varying length."""

from itertools import product
from typing import Any

import numpy as np

from armsight.agent.station_info import StationInfo
from armsight.values import UNKNOWN, Array, Forecast, Interpretation, LinkEstimate, Posture

POINT_BYTES = 4
"""A contour point is two 16-bit integers."""
_STEPS_ACROSS = 16384
"""Along the largest picture's longer side. Half of the integers' range is left for points outside the picture."""
_BREAK = np.iinfo(np.int16).min
"""Stands for NaN in a contour."""
_NONE = -1
"""Stands for a missing index in a record."""


class FrameCodec:
    """Turns an `Interpretation` into a record and contour bytes, and back.

    In a record, a number that is not known is NaN and an index -1. Of the covariance, only the diagonal is kept.
    The contour bytes hold each link's points, and then the reason for a lost track as UTF-8. With several
    cameras, the fields for links hold the first camera's links, then the second's, and so on.

    Args:
        scene: The station's arm, cameras and predicates.
        forecast: How many seconds ahead the frames forecast, if they do.

    Attributes:
        dtype: The record's fields.
    """

    def __init__(self, scene: StationInfo, forecast: float | None = None) -> None:
        self._scene = scene
        self._forecast = forecast
        slots = product(scene.cameras, (link.name for link in scene.arm.links))
        self._link_indices = {slot: index for index, slot in enumerate(slots)}
        self._predicate_indices = {predicate: index for index, predicate in enumerate(scene.predicates)}
        self._steps_per_px = _STEPS_ACROSS / max(max(one.width, one.height) for one in scene.cameras.values())
        joints = (len(scene.arm.joints),)
        links = (len(self._link_indices),)
        optional: list[tuple[Any, ...]] = []
        if scene.named_cameras:
            optional.append(("cameras", "?", (len(scene.named_cameras),)))
        if forecast is not None:
            optional.append(("forecast_joints", "<f4", joints))
            optional.append(("forecast_covariance", "<f4", joints * 2))
            optional.append(("forecast_predicate", "<i4"))
            optional.append(("forecast_confidence", "<f4"))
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
                *optional,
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
        if self._scene.named_cameras:
            record["cameras"] = [name in seen.cameras for name in self._scene.named_cameras]
        if self._forecast is not None:
            self._encode_forecast(seen.forecast, record)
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
        return Interpretation(
            time=float(record["time"]),
            status="tracking" if record["tracking"] else "lost",
            reason=self.reason(record, contours),
            posture=posture,
            links=self._decode_links(record, contours),
            prediction=_unless_unknown(record["prediction"]),
            predicate=self._predicate(record["predicate"]),
            confidence=float(record["confidence"]),
            unit=None if record["unit"] < 0 else int(record["unit"]),
            encoders=_unless_unknown(record["encoders"]),
            unchecked=self.unchecked(record),
            forecast=self.forecast(record),
            cameras=tuple(name for index, name in enumerate(self._scene.named_cameras) if record["cameras"][index]),
        )

    def forecast(self, record: Array) -> Forecast | None:
        """Read a frame's forecast, if it has one."""
        if self._forecast is None or np.isnan(record["forecast_joints"]).all():
            return None
        posture = Posture(record["forecast_joints"].astype(float), record["forecast_covariance"].astype(float))
        predicate = self._predicate(record["forecast_predicate"])
        return Forecast(self._forecast, posture, predicate, float(record["forecast_confidence"]))

    def reason(self, record: Array, contours: bytes) -> str:
        """Read why the arm is lost in a frame, without decoding its contours."""
        start = POINT_BYTES * int(record["link_points"].sum())
        return contours[start:].decode(errors="replace")

    def unchecked(self, record: Array) -> tuple[str, ...]:
        """Name the joints that a frame could not check."""
        names = self._scene.arm.joint_names
        return tuple(names[index] for index in np.flatnonzero(record["unchecked"]))

    def _predicate(self, index: Array) -> str:
        predicates = self._scene.predicates
        return predicates[int(index)] if 0 <= index < len(predicates) else UNKNOWN

    def _encode_forecast(self, forecast: Forecast | None, record: Array) -> None:
        record["forecast_joints"] = forecast.posture.joints if forecast else np.nan
        if forecast:
            record["forecast_covariance"] = forecast.posture.covariance
            record["forecast_predicate"] = self._predicate_indices.get(forecast.predicate, _NONE)
            record["forecast_confidence"] = forecast.confidence

    def _encode_links(self, links: tuple[LinkEstimate, ...], record: Array) -> bytes:
        """Fill the record's fields for links, and return their contours' points."""
        record["link_confidence"] = np.nan
        record["link_centre_px"] = np.nan
        by_index = {self._link_indices[link.camera, link.link]: link for link in links}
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
        for (camera, link), index in self._link_indices.items():
            confidence = float(record["link_confidence"][index])
            if not np.isnan(confidence):
                centre = tuple(record["link_centre_px"][index].tolist())
                estimates.append(LinkEstimate(link, centre, confidence, snakes[index], camera=camera))
        return tuple(estimates)


def _unless_unknown(values: Array) -> Array | None:
    return None if np.isnan(values).all() else values.astype(float)
