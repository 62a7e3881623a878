"""Draws the agent's interpretation of a frame on that frame."""

from collections.abc import Mapping

import cv2
import numpy as np

from armsight.values import Array, Interpretation
from armsight.visualization.palette import ALARM_RED, NEAR_BLACK, RGB, UNKNOWN_GREY, WHITE, blend, ink_on
from armsight.visualization.render.subpixel import SHIFT, fixed_point

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_REFERENCE_SIDE_PX = 640
"""Lines and dots are sized for an image whose longer side is this, and scaled with it."""
_SMALLEST_FONT_SHARE = 0.75
"""A label that does not fit is shrunk down to this share of its size, and then cut short."""
_LONGEST_LABEL = 200


def draw_interpretation(
    image: Array, seen: Interpretation, colours: Mapping[str, RGB], banner: bool = True, *, zoom: float = 1.0
) -> Array:
    """Draw the snakes and the link estimates on a copy of an image. A more confident estimate has a larger dot.

    Args:
        image: RGB pixels of shape (height, width, 3).
        seen: The frame's interpretation.
        colours: Each predicate's colour, which the snakes take.
        banner: Also write the predicate, or why the arm is lost.
        zoom: The size of `image` over that of the camera's frames.
    """
    picture = np.array(image, order="C")
    colour = colours.get(seen.predicate, UNKNOWN_GREY)
    pen = max(picture.shape[:2]) / _REFERENCE_SIDE_PX
    _draw_snakes(picture, seen, colour, pen, zoom)
    _draw_link_estimates(picture, seen, pen, zoom)
    if banner and seen.status == "tracking":
        draw_label(picture, seen.predicate, f"{seen.confidence:.0%}   {seen.time:.1f} s", colour)
    elif banner:
        draw_label(picture, "LOST", f"{seen.reason}   {seen.time:.1f} s".strip(), ALARM_RED)
    return picture


def draw_label(picture: Array, word: str, detail: str, colour: RGB, *, line: int = 0) -> None:
    """Write a word on a coloured tab at the top left, and a detail beside it. `line` counts tabs from the top."""
    height = max(18, round(max(picture.shape[:2]) / 24))
    margin = height // 3
    left = margin
    top = margin + line * (height + margin // 2)
    for text, fill, text_share, strokes_per_height in ((word, colour, 0.5, 9), (detail, NEAR_BLACK, 0.4, 12)):
        room = picture.shape[1] - left - 3 * margin
        if not text or room < 2 * height:
            continue
        thickness = max(1, round(height * text_share / strokes_per_height))
        text, scale = _fit_text(text, round(height * text_share), thickness, room)
        right = left + _text_width(text, scale, thickness) + 2 * margin
        cv2.rectangle(picture, (left, top), (right, top + height), fill, -1)
        baseline = top + round(height * (1 + 0.8 * text_share) / 2)
        cv2.putText(picture, text, (left + margin, baseline), _FONT, scale, ink_on(fill), thickness, cv2.LINE_AA)
        left = right


def resized(image: Array, size: tuple[int, int]) -> Array:
    """Scale an image to (width, height). Halving it first is as smooth as averaging areas, and much quicker."""
    width, height = size
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def _draw_snakes(picture: Array, seen: Interpretation, colour: RGB, pen: float, zoom: float) -> None:
    lines = [_zoomed(piece, zoom) for link in seen.links for piece in _visible_pieces(link.contour_px)]
    width = max(2, round(pen)) if pen > 0.6 else 1
    if pen > 1.5:  # A large image has room for a dark border.
        cv2.polylines(picture, lines, False, NEAR_BLACK, width + round(pen), cv2.LINE_AA, SHIFT)
    cv2.polylines(picture, lines, False, blend(colour, WHITE, 0.2), width, cv2.LINE_AA, SHIFT)


def _draw_link_estimates(picture: Array, seen: Interpretation, pen: float, zoom: float) -> None:
    border = max(pen, 0.8)
    for link in seen.links:
        if np.isfinite(link.centre_px).all():
            centre = _zoomed(np.array(link.centre_px), zoom).tolist()
            radius = max(pen, 0.9) * (1.2 + 1.8 * min(link.confidence, 1.0))
            cv2.circle(picture, centre, int(fixed_point(radius + border)), NEAR_BLACK, -1, cv2.LINE_AA, SHIFT)
            cv2.circle(picture, centre, int(fixed_point(radius)), WHITE, -1, cv2.LINE_AA, SHIFT)


def _zoomed(points_px: Array, zoom: float) -> Array:
    """Convert the camera's pixels to the zoomed image's, in fixed point. Whole numbers are pixels' centres."""
    return fixed_point((points_px + 0.5) * zoom - 0.5)


def _visible_pieces(contour_px: Array) -> list[Array]:
    """Split a closed contour into open polylines, at the NaN points that mark its breaks."""
    closed = np.concatenate([contour_px, contour_px[:1]])
    visible = np.isfinite(closed).all(axis=1)
    edges = np.flatnonzero(np.diff(visible, prepend=False, append=False))
    return [closed[start:end] for start, end in edges.reshape(-1, 2) if end - start > 1]


def _fit_text(text: str, height: int, thickness: int, room: int) -> tuple[str, float]:
    """Return a text and a font scale that fit a width of `room` pixels."""
    scale = cv2.getFontScaleFromHeight(_FONT, height, thickness)
    scale *= np.clip(room / _text_width(text, scale, thickness), _SMALLEST_FONT_SHARE, 1)
    text = text[:_LONGEST_LABEL]
    while _text_width(text, scale, thickness) > room + 1 and len(text) > 4:
        text = text[:-4] + "..."
    return text, scale


def _text_width(text: str, scale: float, thickness: int) -> int:
    (width, _), _ = cv2.getTextSize(text, _FONT, scale, thickness)
    return width
