"""Draw what the agent made of a frame on that frame."""

from collections.abc import Mapping

import cv2
import numpy as np

from armsight.values import Array, Interpretation
from armsight.visualization.palette import ALARM_RED, RGB, UNKNOWN_GREY, blend, ink_on

_SHIFT = 4
_SHADE: RGB = (16, 18, 22)
_WHITE: RGB = (255, 255, 255)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_interpretation(
    image: Array, seen: Interpretation, colours: Mapping[str, RGB], banner: bool = True, *, zoom: float = 1.0
) -> Array:
    """A copy of an RGB image with the snakes, the link estimates, and the predicate or why the arm is lost.

    A link's dot is as large as its estimate is confident. `zoom` is the image's size over the camera's.
    """
    picture = np.array(image, order="C")
    pen = max(picture.shape[:2]) / 640
    colour = colours.get(seen.predicate, UNKNOWN_GREY)

    def fixed_point(points_px: Array) -> Array:
        return np.rint(((points_px + 0.5) * zoom - 0.5).clip(-1e5, 1e5) * 2**_SHIFT).astype(np.int32)

    lines = [fixed_point(piece) for link in seen.links for piece in visible_pieces(link.contour_px)]
    width = max(2, round(pen)) if pen > 0.6 else 1
    if pen > 1.5:
        cv2.polylines(picture, lines, False, _SHADE, width + max(1, round(pen)), cv2.LINE_AA, _SHIFT)
    cv2.polylines(picture, lines, False, blend(colour, _WHITE, 0.2), width, cv2.LINE_AA, _SHIFT)
    for link in seen.links:
        if np.isfinite(link.centre_px).all():
            centre = fixed_point(np.array(link.centre_px)).tolist()
            radius = max(pen, 0.9) * (1.2 + 1.8 * min(link.confidence, 1.0))
            for size, ink in ((radius + max(pen, 0.8), _SHADE), (radius, _WHITE)):
                cv2.circle(picture, centre, round(size * 2**_SHIFT), ink, -1, cv2.LINE_AA, _SHIFT)
    if banner and seen.status == "tracking":
        draw_label(picture, seen.predicate, f"{seen.confidence:.0%}   {seen.time:.1f} s", colour)
    elif banner:
        draw_label(picture, "LOST", f"{seen.reason}   {seen.time:.1f} s".strip(), ALARM_RED)
    return picture


def resized(image: Array, size: tuple[int, int]) -> Array:
    """Halving first is as smooth as averaging areas, and much quicker."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def visible_pieces(contour_px: Array) -> list[Array]:
    """The open polylines that make up a closed contour with breaks."""
    closed = np.concatenate([contour_px, contour_px[:1]])
    edges = np.flatnonzero(np.diff(np.isfinite(closed).all(axis=1), prepend=False, append=False))
    return [closed[start:end] for start, end in edges.reshape(-1, 2) if end - start > 1]


def draw_label(picture: Array, word: str, detail: str, colour: RGB, *, line: int = 0) -> None:
    """Put a word on a coloured tab at the top left, and a detail beside it, both shrunk to fit."""
    height = max(18, round(max(picture.shape[:2]) / 24))
    margin, pad = height // 3, height // 3
    left, top = margin, margin + line * (height + margin // 2)
    for text, fill, share in ((word, colour, 0.5), (detail, _SHADE, 0.4)):
        room = picture.shape[1] - margin - left - 2 * pad
        if not text or room < 2 * height:
            continue
        thickness = max(1, round(height * share / (9 if text is word else 12)))
        scale = cv2.getFontScaleFromHeight(_FONT, round(height * share), thickness)
        scale *= np.clip(room / cv2.getTextSize(text, _FONT, scale, thickness)[0][0], 0.75, 1)
        text = text[:200]
        while (size := cv2.getTextSize(text, _FONT, scale, thickness)[0])[0] > room + 1 and len(text) > 4:
            text = text[:-4] + "..."
        right = left + size[0] + 2 * pad
        cv2.rectangle(picture, (left, top), (right, top + height), fill, -1)
        baseline = top + round(height * (1 + 0.8 * share) / 2)
        cv2.putText(picture, text, (left + pad, baseline), _FONT, scale, ink_on(fill), thickness, cv2.LINE_AA)
        left = right
