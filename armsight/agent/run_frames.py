"""One frame's interpretation as a record of fixed size, and its contours as bytes."""

import numpy as np

from armsight.agent.station_info import StationInfo
from armsight.values import UNKNOWN, Array, Interpretation, LinkEstimate, Posture

_STEPS_ACROSS, _BREAK = 16384, -32768


class FrameCodec:
    """In a record, a number that is not known is NaN and an index -1.

    Contour points are pairs of 16-bit integers, in 16384ths of the picture's longer side. The reason for a lost
    track follows them as UTF-8. Of the covariance, only the diagonal is kept.
    """

    def __init__(self, scene: StationInfo) -> None:
        self._scene = scene
        self._links = {link.name: index for index, link in enumerate(scene.arm.links)}
        self._words = {word: index for index, word in enumerate(scene.predicates)}
        self._steps_per_px = _STEPS_ACROSS / max(scene.camera.width, scene.camera.height)
        joints, links = (len(scene.arm.joints),), (len(scene.arm.links),)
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
        record, posture = np.zeros((), self.dtype), seen.posture if seen.status == "tracking" else None
        record["time"], record["tracking"] = seen.time, posture is not None
        record["predicate"], record["confidence"] = self._words.get(seen.predicate, -1), seen.confidence
        record["unit"] = -1 if seen.unit is None else seen.unit
        record["joints"], record["deviations"] = (posture.joints, posture.deviations) if posture else (np.nan, np.nan)
        record["prediction"] = np.nan if seen.prediction is None else seen.prediction
        record["encoders"] = np.nan if seen.encoders is None else seen.encoders
        record["unchecked"] = [name in seen.unchecked for name in self._scene.arm.joint_names]
        confidences, centres, counts = record["link_confidence"], record["link_centre_px"], record["link_points"]
        confidences[:], centres[:] = np.nan, np.nan
        links = sorted({self._links[link.link]: link for link in seen.links}.items())
        for index, link in links:
            confidences[index], centres[index], counts[index] = link.confidence, link.centre_px, len(link.contour_px)
        points = np.concatenate([np.zeros((0, 2)), *(link.contour_px for _, link in links)])
        steps = np.rint(points * self._steps_per_px).clip(_BREAK + 1, -_BREAK - 1)
        contours = np.where(np.isnan(steps), _BREAK, steps).astype("<i2").tobytes() + seen.reason.encode()
        record["contours_offset"], record["contours_bytes"] = offset, len(contours)
        return record, contours

    def decode(self, record: Array, contours: bytes) -> Interpretation:
        arm, words, counts = self._scene.arm, self._scene.predicates, record["link_points"].astype(int)
        steps = np.frombuffer(contours, "<i2", 2 * counts.sum()).reshape(-1, 2)
        snakes = np.split(np.where(steps == _BREAK, np.nan, steps / self._steps_per_px), counts.cumsum()[:-1])
        estimates = zip(arm.links, record["link_centre_px"].tolist(), record["link_confidence"], snakes, strict=True)
        joints, deviations, prediction, encoders = (
            record[name].astype(float) for name in ("joints", "deviations", "prediction", "encoders")
        )
        return Interpretation(
            float(record["time"]),
            "tracking" if record["tracking"] else "lost",
            contours[steps.nbytes :].decode(errors="replace"),
            Posture(joints, np.diag(deviations**2)) if record["tracking"] else None,
            tuple(
                LinkEstimate(link.name, tuple(centre), float(confidence), snake)
                for link, centre, confidence, snake in estimates
                if not np.isnan(confidence)
            ),
            None if np.isnan(prediction).all() else prediction,
            words[record["predicate"]] if 0 <= record["predicate"] < len(words) else UNKNOWN,
            float(record["confidence"]),
            None if record["unit"] < 0 else int(record["unit"]),
            encoders=None if np.isnan(encoders).all() else encoders,
            unchecked=tuple(name for name, flag in zip(arm.joint_names, record["unchecked"], strict=True) if flag),
        )
