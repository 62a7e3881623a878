"""Refuse a camera file that says more of its lens than was read, since a lost distortion is a silent error."""

import re
from collections.abc import Iterator
from typing import Any

from armsight.errors import ArmsightError, option
from armsight.geometry.camera import LensModel
from armsight.recordings.text.units import plain

_DISTORTION_KEY = re.compile(
    r"dist|radial|tangential|prism|coef|kappa|lensparam|^(cam(era)?\d?|lens|colou?r|rgb)?\.?(kc|[kps][1-6]|d\d?|xi)$"
)
_MODEL_KEY = re.compile(r"mode|type|lens|projection|dist")
_ABOUT_THE_FIT = re.compile(
    r"undist(?!.*coef)|distance|distrib|err|std|sigma|deviation|^num|^fix|zero|estimate(?!d)|flags"
)
_FISHEYE = re.compile(r"fisheye|equidist|^equi$|kannala|^kb\d?$")
_UNSUPPORTED = re.compile(
    r"omni|^mei$|^e?ucm$|^ds$|doublesphere|^fov$|ftheta|scaramuzza|ocam|equirect|division|unified|equisolid|stereograph"
)
_UNSUPPORTED_IF_DISTORTED = re.compile(r"(inverse|modified)brown|^[1-9]$")
"""A model that is given by its number could be any."""
_NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.])")
_MATRIX_FIELDS = ("rows", "cols", "dt", "typeid")


def check_lens_was_read(
    settings: Any, model: LensModel, distortion: tuple[float, ...], source: str, *, is_model_chosen: bool
) -> None:
    """Compare every key that looks like a distortion or a lens model with the lens that was made of the settings."""
    for keys, text in _values(settings, (), set()):
        names = [plain(key) for key in keys]
        if not names or names[-1] in _MATRIX_FIELDS or any(map(_ABOUT_THE_FIT.search, names)):
            continue
        is_model = names[-1].endswith(("model", "type", "name"))
        holder = next((key for key in keys if _DISTORTION_KEY.search(plain(key))), None)
        if holder and not is_model and any(float(number) not in (0, *distortion) for number in _NUMBER.findall(text)):
            raise ArmsightError(
                f"{source}: `{holder:.60}` looks like a lens's distortion, but is not read. Give the coefficients "
                "once, as `distortion_coefficients: [k1, k2, p1, p2, k3]`, or with `distortion_model: fisheye` as "
                f"[k1, k2, k3, k4]. If the pictures are undistorted already, pass {option('lens', 'rectified')}."
            )
        if not is_model_chosen and _is_another_model(names, plain(text), model, any(distortion)):
            raise ArmsightError(
                f"{source}: `{keys[-1]:.60}: {text:.60}` looks like a lens model, but the lens was read as {model}. "
                f"Name it with {option('lens')} if it is plumb_bob, rational or fisheye, or else calibrate with one of "
                "those."
            )


def _is_another_model(names: list[str], value: str, model: LensModel, is_distorted: bool) -> bool:
    if "fisheye" in names[-1] and value in ("1", "true", "yes"):
        return model != "fisheye"
    if not _MODEL_KEY.search(names[-1]):
        return False
    if _FISHEYE.search(value):
        return model != "fisheye"
    is_doubtful = is_distorted and names[-1].endswith("model") and _UNSUPPORTED_IF_DISTORTED.search(value)
    return bool(is_doubtful or _UNSUPPORTED.search(value))


def _values(node: Any, keys: tuple[str, ...], seen: set[int]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each value as text, with the keys that lead to it. What a YAML alias repeats is visited once."""
    if not isinstance(node, dict | list):
        yield keys, str(node)
    elif id(node) not in seen:
        seen.add(id(node))
        if isinstance(node, dict):
            for key, value in node.items():
                yield from _values(value, (*keys, str(key)), seen)
        else:
            for value in node:
                yield from _values(value, keys, seen)
