"""Make a camera from one camera's settings, under the names that ROS, OpenCV and Kalibr give them."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from armsight.errors import ArmsightError, option
from armsight.geometry.camera import Camera, LensModel
from armsight.geometry.transforms import invert
from armsight.recordings.camera_file.lens_check import check_lens_was_read
from armsight.recordings.text.units import plain
from armsight.values import Array

LENSES = ("plumb_bob", "rational", "fisheye", "rectified")
_MATRIX_KEYS = ("cameramatrix", "k", "intrinsics", "intrinsicmatrix", "mtx")
_DISTORTION_KEYS = ("distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "distortion", "dist", "d")
_FOCAL_KEYS = (("fx", "fy", "cx", "cy"), ("fx", "fy", "ppx", "ppy"), ("fu", "fv", "ppx", "ppy"))
_MODELS: dict[str, LensModel] = {
    **dict.fromkeys(("plumbbob", "radtan", "radialtangential", "brownconrady", "none"), "plumb_bob"),
    **dict.fromkeys(("rational", "rationalpolynomial"), "rational"),
    **dict.fromkeys(("fisheye", "equidistant", "equi", "kannalabrandt", "kannalabrandt4"), "fisheye"),
}
_FARTHEST_M = 100.0
ANY_SIZE = (0, 0)
"""Stands for the pictures' size where a file is read without them."""


class CameraSettings:
    def __init__(self, settings: dict[str, Any], source: str, around: dict[str, Any] | None = None) -> None:
        """`around` is what the file holds outside any camera."""
        self.source = source
        self._written = [settings, around or {}]
        self.settings = {plain(key): value for key, value in settings.items()}
        if isinstance(inner := self.settings.get("intrinsics"), dict) and "data" not in inner:
            self.settings = {plain(key): value for key, value in (settings | inner).items() if value is not inner}

    @property
    def is_camera(self) -> bool:
        return any(key in self.settings for key in (*_MATRIX_KEYS, "fx", "fu"))

    def camera(self, lens: str | None, size: tuple[int, int] | None) -> Camera:
        """`size` is that of the pictures, for a file that names none."""
        if lens is not None and plain(lens) not in (*_MODELS, "rectified"):
            raise ArmsightError(f"{option('lens')} is {lens!r}. Choose among: {', '.join(LENSES)}.")
        rectified = lens is not None and plain(lens) == "rectified"
        focal = self._rectified_focal() if rectified else self._focal()
        if min(focal[:2]) <= 0:
            raise self._error(f"its focal length is not above 0, so it is not calibrated. Leave {option('camera')} out")
        model, distortion = ("plumb_bob", ()) if rectified else self._lens(lens)
        fx, fy, cx, cy = focal
        camera = Camera(*self._size(size, focal), fx, fy, cx, cy, model, distortion, self._pose())
        return self._cropped_and_binned(camera)

    def _error(self, cause: str) -> ArmsightError:
        return ArmsightError(f"{self.source}: {cause}.")

    def _numbers(self, *keys: str, counts: tuple[int, ...] = ()) -> Array | None:
        if (key := next((key for key in keys if key in self.settings), None)) is None:
            return None
        value = self.settings[key]
        value = value.get("data") if isinstance(value, dict) else value
        if isinstance(value, str):  # Bare numbers, or Python's `array('d', [...])`.
            value = re.findall(r"[^\s,]+", value.rpartition("[")[2].partition("]")[0])
        try:
            rows = [row if isinstance(row, list) else [row] for row in value[:20]]
            numbers = np.array([float(cell) for row in rows for cell in row[:20]])
        except (TypeError, ValueError):
            numbers = np.array([np.nan])
        if not np.isfinite(numbers).all() or (counts and len(numbers) not in counts):
            spelled = next(iter(re.findall(r"^(camera|distortion|image|projection|base)(.+)", key)), (key,))
            amount = " or ".join(map(str, counts)) + " " if counts else ""
            form = " in a list" if value is None else ""
            raise self._error(f"`{' '.join(spelled)}` must hold {amount}numbers{form}. Correct it")
        return numbers

    def _number(self, *keys: str) -> float | None:
        numbers = self._numbers(*keys, counts=(1,))
        return None if numbers is None else float(numbers[0])

    def _focal(self) -> list[float]:
        """fx, fy, cx and cy."""
        if plain(str(kind := self.settings.get("cameramodel", "pinhole"))) != "pinhole":
            raise self._error(f"its camera model is {kind!r:.40}. Calibrate as `pinhole`, with any distortion")
        if (numbers := self._numbers(*_MATRIX_KEYS, counts=(4, 9))) is None:
            for keys in _FOCAL_KEYS:
                if all(key in self.settings for key in keys):
                    return [self._number(key) or 0.0 for key in keys]
            raise self._error("it needs a `camera_matrix`, or all of fx, fy, cx and cy. Add them")
        if len(numbers) == 4:
            return numbers.tolist()
        matrix = numbers.reshape(3, 3)
        matrix = matrix.T if matrix[2, :2].any() and not matrix[:2, 2].any() else matrix  # MATLAB and Open3D
        if matrix.any() and (not np.allclose(matrix[2], (0, 0, 1)) or abs(matrix[0, 1]) > 5e-3 * abs(matrix[0, 0])):
            raise self._error("its camera matrix is not [fx 0 cx, 0 fy cy, 0 0 1]. Correct it")
        return matrix.ravel()[[0, 4, 2, 5]].tolist()

    def _rectified_focal(self) -> list[float]:
        projection = self._numbers("projectionmatrix", "projection", "p", counts=(12, 16))
        return self._focal() if projection is None or not projection.any() else projection[[0, 5, 2, 6]].tolist()

    def _lens(self, chosen: str | None) -> tuple[LensModel, tuple[float, ...]]:
        numbers = self._numbers(*_DISTORTION_KEYS, "coeffs")
        if numbers is None and "k1" in self.settings:
            fisheye = "k4" in self.settings and "p1" not in self.settings
            keys = ("k1", "k2", "k3", "k4") if fisheye else ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
            numbers = np.array([self._number(key) or 0.0 for key in keys[: 8 if "k4" in self.settings else 5]])
        coefficients = () if numbers is None else tuple(numbers.tolist())
        is_fisheye = self._number("fisheyemodel")
        flag = "" if is_fisheye is None else "fisheye" if is_fisheye else "plumb_bob"
        named = (str(self.settings[key]) for key in ("model", "lensmodel") if isinstance(self.settings.get(key), str))
        known = next((name for name in named if plain(name) in _MODELS), None)
        name = chosen or str(self.settings.get("distortionmodel") or known or flag)
        if name and plain(name) not in _MODELS and any(coefficients):
            raise self._error(
                f"its lens model {name!r:.40} is none of {', '.join(LENSES[:3])}. Calibrate with one of those, or, "
                f"if it is one by another name, say which with {option('lens')}"
            )
        model = _MODELS.get(plain(name), "plumb_bob")
        most = 4 if model == "fisheye" else 12
        if any(coefficients[most:]):
            raise self._error(
                f"it has {len(coefficients)} coefficients, but a {model} lens has {most}. Check {option('lens')}"
            )
        check_lens_was_read(self._written, model, coefficients, self.source, is_model_chosen=chosen is not None)
        if not name and len(coefficients) == 4 and any(coefficients):
            raise self._error(
                "it has 4 distortion coefficients and names no lens model. "
                f"Pass {option('lens', 'fisheye')} if they are "
                f"k1 k2 k3 k4, or {option('lens', 'plumb_bob')} if they are k1 k2 p1 p2"
            )
        return "rational" if model == "plumb_bob" and len(coefficients) > 5 else model, coefficients[:most]

    def _size(self, of_pictures: tuple[int, int] | None, focal: list[float]) -> tuple[int, int]:
        width = self._number("imagewidth", "width")
        height = self._number("imageheight", "height")
        if (both := self._numbers("resolution", "imagesize", counts=(2,))) is not None:
            is_rows_first = np.abs(both[::-1] / 2 - focal[2:]).max() < np.abs(both / 2 - focal[2:]).max() / 3
            width, height = both[::-1] if is_rows_first and "imagesize" in self.settings else both  # MATLAB's order
        if width and height and min(width, height) >= 1:
            return int(width), int(height)
        if of_pictures == ANY_SIZE:
            return ANY_SIZE
        if of_pictures is None or np.abs(np.divide(focal[2:], of_pictures) - 0.5).max() > 0.1:
            hint = f", and its centre ({focal[2]:.0f}, {focal[3]:.0f}) is not that of the pictures" * bool(of_pictures)
            raise self._error(f"it names no picture size{hint}. Add `image_width` and `image_height`")
        return of_pictures

    def _cropped_and_binned(self, camera: Camera) -> Camera:
        """A CameraInfo describes the whole sensor, and then which part of it is sent."""
        if isinstance(roi := self.settings.get("roi"), dict):
            part = CameraSettings(roi, self.source)
            x, y, width, height = (int(part._number(key) or 0) for key in ("xoffset", "yoffset", "width", "height"))
            if width and height:
                camera = replace(camera, width=width, height=height, cx=camera.cx - x, cy=camera.cy - y)
        across, down = (max(int(self._number(key) or 1), 1) for key in ("binningx", "binningy"))
        return camera if across == down == 1 else camera.resized(camera.width // across, camera.height // down)

    def _pose(self) -> Array | None:
        forward = self._rigid("camera_from_base")
        backward = self._rigid("base_from_camera", "camera2world_pose")
        if forward is not None and backward is not None and not np.allclose(forward @ backward, np.eye(4), atol=2e-3):
            raise self._error("`camera_from_base` is not the inverse of `base_from_camera`. Keep only the right one")
        return forward if forward is not None or backward is None else invert(backward)

    def _rigid(self, *keys: str) -> Array | None:
        if (numbers := self._numbers(*map(plain, keys), counts=(12, 16))) is None:
            return None
        pose = np.append(numbers, (0, 0, 0, 1))[:16].reshape(4, 4)
        u, stretches, vt = np.linalg.svd(pose[:3, :3])
        if np.abs(stretches - 1).max() > 0.02 or np.linalg.det(u @ vt) < 0 or not np.allclose(pose[3], (0, 0, 0, 1)):
            raise self._error(f"`{keys[0]}` is no rotation and translation. Give the 4x4 matrix row by row")
        if np.linalg.norm(pose[:3, 3]) > _FARTHEST_M:
            raise self._error(f"`{keys[0]}` puts the camera {np.linalg.norm(pose[:3, 3]):.0f} m away. Give metres")
        pose[:3, :3] = u @ vt
        return pose
