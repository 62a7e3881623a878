"""Match the camera files that a user gives to the cameras of a recording."""

from collections.abc import Sequence
from dataclasses import replace

from armsight.errors import ChoiceError, option
from armsight.recordings.camera_file import cameras_in
from armsight.recordings.camera_names import find_camera
from armsight.recordings.options import ReadOptions


def for_each_camera(options: ReadOptions, names: Sequence[str]) -> dict[str, ReadOptions] | None:
    """Give each camera the options that read its own file, if it has one.

    A file that is given without a camera's name is for the cameras that it names itself. None if it names none of
    several, as then it describes one camera and does not say which.

    Raises:
        ChoiceError: A file is given for a camera that the recording lacks.
    """
    own = {name: replace(options, camera=None) for name in names}
    if isinstance(options.camera, dict):
        for wanted, path in options.camera.items():
            name = find_camera(wanted, names) if any(names) or len(options.camera) > 1 else ""
            if name is None:
                has = f"Name one of: {', '.join(names)}" if any(names) else "It has one: give that one's file alone"
                problem = f"{option('camera')} gives a file for {wanted!r}, but the recording has no such camera"
                raise ChoiceError(f"{problem}. {has}.", "camera", filter(None, names))
            own[name] = replace(options, camera=path)
        return own
    if options.camera is None:
        return own
    aliases = cameras_in(options.camera) if options.camera_name is None and any(names) else {}
    described = {find_camera(alias, names): key for alias, key in aliases.items()}
    named = {name: replace(options, camera_name=key) for name, key in described.items() if name}
    if named:
        return own | named
    return dict.fromkeys(names, options) if len(names) == 1 else None
