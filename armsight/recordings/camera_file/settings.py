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
"""A camera that seems further from the base has its pose in millimetres."""
ANY_SIZE = (0, 0)
"""Stands for the pictures' size where a file is read without them."""
_MOST_SKEW = 5e-3
"""As a share of the focal length. So little skew is noise of the calibration, and is left out."""
_MOST_OFF_CENTRE = 0.1
"""A file without a size fits pictures whose middle is within this share of their size from its principal point."""
_MOST_STRETCH = 0.02
_INVERSE_WITHIN = 2e-3
"""A pose that was written with two or three decimals is rigid, and matches its inverse, only this closely."""
_LONGEST_LIST = 20
"""No setting has more rows or columns. It bounds the work on lists that YAML aliases multiply."""


class CameraSettings:
    """One camera's settings, whose keys are matched without regard to case, spaces or underscores.

    Args:
        settings: The camera's part of the file.
        source: Names it in messages.
        around: What the file holds outside any camera.
    """

    def __init__(self, settings: dict[str, Any], source: str, around: dict[str, Any] | None = None) -> None:
        self.source = source
        self._written = [settings, around or {}]
        self.settings = {plain(key): value for key, value in settings.items()}
        inner = self.settings.get("intrinsics")
        if isinstance(inner, dict) and "data" not in inner:
            self.settings = {plain(key): value for key, value in (settings | inner).items() if value is not inner}

    @property
    def is_camera(self) -> bool:
        """Whether the settings hold a camera matrix or a focal length."""
        return any(key in self.settings for key in (*_MATRIX_KEYS, "fx", "fu"))

    def camera(self, lens: str | None, size: tuple[int, int] | None) -> Camera:
        """Make the camera. `lens` overrides the model, and `size` is the pictures', for a file that names none."""
        if lens is not None and plain(lens) not in (*_MODELS, "rectified"):
            raise ArmsightError(f"{option('lens')} is {lens!r}. Choose among: {', '.join(LENSES)}.")
        rectified = lens is not None and plain(lens) == "rectified"
        focal = self._rectified_focal() if rectified else self._focal()
        if min(focal[:2]) <= 0:
            raise self._error(f"its focal length is not above 0, so it is not calibrated. Leave {option('camera')} out")
        model, distortion = ("plumb_bob", ()) if rectified else self._lens(lens)
        fx, fy, cx, cy = focal
        width, height = self._size(size, focal)
        camera = Camera(width, height, fx, fy, cx, cy, model, distortion, self._pose())
        return self._cropped_and_binned(camera)

    def _error(self, cause: str) -> ArmsightError:
        return ArmsightError(f"{self.source}: {cause}.")

    def _numbers(self, *keys: str, counts: tuple[int, ...] = ()) -> Array | None:
        """Read the first of the keys that is there. If `counts` are given, it must hold one of them."""
        key = next((key for key in keys if key in self.settings), None)
        if key is None:
            return None
        value = self.settings[key]
        if isinstance(value, dict):
            value = value.get("data")
        numbers = _flat_numbers(value)
        if not np.isfinite(numbers).all() or (counts and len(numbers) not in counts):
            spelled = re.sub(r"^(camera|distortion|image|projection|base|armsight)(?=.)", r"\1 ", key)
            amount = " or ".join(map(str, counts)) + " " if counts else ""
            form = " in a list" if value is None else ""
            raise self._error(f"`{spelled}` must hold {amount}numbers{form}. Correct it")
        return numbers

    def number(self, *keys: str) -> float | None:
        """Read the single number under the first of the keys that is there."""
        numbers = self._numbers(*keys, counts=(1,))
        return None if numbers is None else float(numbers[0])

    def _focal(self) -> list[float]:
        """fx, fy, cx and cy."""
        kind = self.settings.get("cameramodel", "pinhole")
        if plain(str(kind)) != "pinhole":
            raise self._error(f"its camera model is {kind!r:.40}. Calibrate as `pinhole`, with any distortion")
        numbers = self._numbers(*_MATRIX_KEYS, counts=(4, 9))
        if numbers is None:
            for keys in _FOCAL_KEYS:
                if all(key in self.settings for key in keys):
                    return [self.number(key) or 0.0 for key in keys]
            raise self._error("it needs a `camera_matrix`, or all of fx, fy, cx and cy. Add them")
        if len(numbers) == 4:
            return numbers.tolist()
        matrix = numbers.reshape(3, 3)
        if matrix[2, :2].any() and not matrix[:2, 2].any():  # MATLAB and Open3D write it column by column.
            matrix = matrix.T
        is_skewed = abs(matrix[0, 1]) > _MOST_SKEW * abs(matrix[0, 0])
        if matrix.any() and (is_skewed or not np.allclose(matrix[2], (0, 0, 1))):
            raise self._error("its camera matrix is not [fx 0 cx, 0 fy cy, 0 0 1]. Correct it")
        return matrix.ravel()[[0, 4, 2, 5]].tolist()

    def _rectified_focal(self) -> list[float]:
        projection = self._numbers("projectionmatrix", "projection", "p", counts=(12, 16))
        return self._focal() if projection is None or not projection.any() else projection[[0, 5, 2, 6]].tolist()

    def _coefficients(self) -> tuple[float, ...]:
        """Read the distortion from a list, or else from a key for each coefficient."""
        numbers = self._numbers(*_DISTORTION_KEYS, "coeffs")
        if numbers is not None:
            return tuple(numbers.tolist())
        if "k1" not in self.settings:
            return ()
        if "k4" not in self.settings:
            keys = "k1 k2 p1 p2 k3"
        elif "p1" in self.settings:
            keys = "k1 k2 p1 p2 k3 k4 k5 k6"
        else:
            keys = "k1 k2 k3 k4"
        return tuple(self.number(key) or 0.0 for key in keys.split())

    def _model_name(self) -> str:
        """Give the lens model as the file names it, or an empty text."""
        is_fisheye = self.number("fisheyemodel")
        if self.settings.get("distortionmodel"):
            return str(self.settings["distortionmodel"])
        for key in ("model", "lensmodel"):
            name = self.settings.get(key)
            if isinstance(name, str) and plain(name) in _MODELS:
                return name
        if is_fisheye is None:
            return ""
        return "fisheye" if is_fisheye else "plumb_bob"

    def _lens(self, chosen: str | None) -> tuple[LensModel, tuple[float, ...]]:
        coefficients = self._coefficients()
        name = chosen or self._model_name()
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
                f"it has 4 distortion coefficients and names no lens model. Pass {option('lens', 'fisheye')} if they "
                f"are k1 k2 k3 k4, or {option('lens', 'plumb_bob')} if they are k1 k2 p1 p2"
            )
        if model == "plumb_bob" and len(coefficients) > 5:
            model = "rational"
        return model, coefficients[:most]

    def _size(self, of_pictures: tuple[int, int] | None, focal: list[float]) -> tuple[int, int]:
        centre = np.array(focal[2:])
        width = self.number("imagewidth", "width")
        height = self.number("imageheight", "height")
        both = self._numbers("resolution", "imagesize", counts=(2,))
        if both is not None:
            # MATLAB gives the height first. That shows in a principal point that is much nearer the swapped middle.
            is_swapped = np.abs(both[::-1] / 2 - centre).max() < np.abs(both / 2 - centre).max() / 3
            width, height = both[::-1] if is_swapped and "imagesize" in self.settings else both
        if width and height and min(width, height) >= 1:
            return int(width), int(height)
        if of_pictures == ANY_SIZE:
            return ANY_SIZE
        if of_pictures is None or np.abs(centre / of_pictures - 0.5).max() > _MOST_OFF_CENTRE:
            hint = f", and its centre ({centre[0]:.0f}, {centre[1]:.0f}) is not that of the pictures"
            raise self._error(
                f"it names no picture size{hint if of_pictures else ''}. Add `image_width` and `image_height`"
            )
        return of_pictures

    def _cropped_and_binned(self, camera: Camera) -> Camera:
        """A CameraInfo describes the whole sensor, and then which part of it is sent."""
        roi = self.settings.get("roi")
        if isinstance(roi, dict):
            part = CameraSettings(roi, self.source)
            x, y, width, height = (int(part.number(key) or 0) for key in ("xoffset", "yoffset", "width", "height"))
            if width and height:
                camera = replace(camera, width=width, height=height, cx=camera.cx - x, cy=camera.cy - y)
        across, down = (max(int(self.number(key) or 1), 1) for key in ("binningx", "binningy"))
        return camera if across == down == 1 else camera.resized(camera.width // across, camera.height // down)

    def _pose(self) -> Array | None:
        forward = self._rigid("camera_from_base")
        backward = self._rigid("base_from_camera", "camera2world_pose")
        if backward is None:
            return forward
        if forward is None:
            return invert(backward)
        if not np.allclose(forward @ backward, np.eye(4), atol=_INVERSE_WITHIN):
            raise self._error("`camera_from_base` is not the inverse of `base_from_camera`. Keep only the right one")
        return forward

    def _rigid(self, *keys: str) -> Array | None:
        """Read a 3x4 or 4x4 matrix, and make its rotation exact."""
        numbers = self._numbers(*map(plain, keys), counts=(12, 16))
        if numbers is None:
            return None
        pose = np.append(numbers, (0, 0, 0, 1))[:16].reshape(4, 4)
        u, stretches, vt = np.linalg.svd(pose[:3, :3])
        is_rotation = np.abs(stretches - 1).max() <= _MOST_STRETCH and np.linalg.det(u @ vt) > 0
        if not is_rotation or not np.allclose(pose[3], (0, 0, 0, 1)):
            raise self._error(f"`{keys[0]}` is no rotation and translation. Give the 4x4 matrix row by row")
        if np.linalg.norm(pose[:3, 3]) > _FARTHEST_M:
            raise self._error(f"`{keys[0]}` puts the camera {np.linalg.norm(pose[:3, 3]):.0f} m away. Give metres")
        pose[:3, :3] = u @ vt
        return pose


def _flat_numbers(value: Any) -> Array:
    """Read a list, a list of rows, bare numbers, or Python's `array('d', [...])`. Anything else gives NaN."""
    if isinstance(value, str):
        value = re.findall(r"[^\s,]+", value.rpartition("[")[2].partition("]")[0])
    try:
        rows = [row if isinstance(row, list) else [row] for row in value[:_LONGEST_LIST]]
        return np.array([float(cell) for row in rows for cell in row[:_LONGEST_LIST]])
    except (TypeError, ValueError):
        return np.array([np.nan])
