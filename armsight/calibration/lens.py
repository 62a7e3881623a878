"""One family of lenses from a pinhole to a fisheye, so that a fit need not choose a model before it begins.

A ray at the angle t from the axis lands at the radius tan(a t) / a, where a^2 = 1 - barrel. A barrel of 0 is a pinhole,
0.75 a stereographic lens and 1 an equidistant fisheye. Unlike a free polynomial, this stays sound in the corners of
the picture, which the arm may never visit.
"""

from dataclasses import replace

import numpy as np

from armsight.geometry.camera import Camera

USUAL_FOCAL_SHARE = 0.8
"""The first guess of a focal length, as a share of the picture's longer side."""
_TANGENT_SERIES = np.array([1 / 3, 2 / 15, 17 / 315, 62 / 2835])
_SAME_LENS_PX = 0.1


def usual_lens(width: int, height: int) -> Camera:
    """Guess the lens of a camera of which only the size is known."""
    focal = USUAL_FOCAL_SHARE * max(width, height)
    return Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


def bent(camera: Camera, barrel: float, rim: float) -> Camera:
    """Give a camera the lens of this family. `rim` adds a term in t^5, which matters only far from the centre."""
    coefficients = _TANGENT_SERIES * (1 - barrel) ** np.arange(1, 5) + (0, rim, 0, 0)
    return replace(camera, model="fisheye", distortion=tuple(coefficients.tolist()))


def in_plainest_model(camera: Camera) -> Camera:
    """Write a fisheye lens in the plumb_bob model, which more programs read, if that gives the same picture."""
    if camera.model != "fisheye":
        return camera
    corners = np.array([[x, y] for x in (0, camera.width) for y in (0, camera.height)])
    widest = np.linalg.norm(camera.rays(corners)[:, :2], axis=1).max()
    radii = np.linspace(0, min(widest, 10), 50)
    rays = np.column_stack([radii, 0 * radii, np.ones_like(radii)])
    shifts = (camera.project(rays)[:, 0] - camera.cx) / camera.fx - radii
    terms = radii[:, None] ** (3, 5, 7)
    k1, k2, k3 = np.linalg.lstsq(terms, shifts)[0].tolist()
    if np.abs(terms @ (k1, k2, k3) - shifts).max() * camera.fx > _SAME_LENS_PX:
        return camera
    return replace(camera, model="plumb_bob", distortion=(k1, k2, 0.0, 0.0, k3))
