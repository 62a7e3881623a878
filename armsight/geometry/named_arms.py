"""Find the description of a well-known arm by its name, through the robot_descriptions package."""

import importlib
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path

from armsight.errors import ArmsightError, ChoiceError, option

_OTHER_NAMES = {"so100": "soarm100", "so101": "soarm101", "franka": "panda", "frankapanda": "panda", "omx": "omxf"}
"""What LeRobot's `robot_type` calls some of the arms."""
_NOT_PART_OF_NAME = re.compile(r"(_official|_follower)?(_description)?$")


def is_arm_name(robot: Path) -> bool:
    """Tell whether the user gave a bare name, such as `so101`, rather than a file."""
    return not robot.is_file() and not robot.suffix and str(robot) == robot.name


def named_description(name: str) -> tuple[Path, dict[str, str]]:
    """Give an arm's URDF or xacro file, with its arguments. It is downloaded the first time.

    Raises:
        ChoiceError: No arm has this name.
        ArmsightError: It cannot be downloaded.
    """
    from robot_descriptions import DESCRIPTIONS

    arms = [module for module, about in DESCRIPTIONS.items() if about.has_urdf and "arm" in about.tags]
    modules = {_key(module): module for module in arms}
    key = _OTHER_NAMES.get(_key(name), _key(name))
    if key not in modules:
        names = sorted(_NOT_PART_OF_NAME.sub("", module).replace("so_arm", "so") for module in arms)
        raise ChoiceError(
            f"{name!r} is neither a file nor an arm that is known by name. "
            f"Give {option('robot')} a URDF file, or one of: {', '.join(names)}.",
            "robot",
            names,
        )
    try:
        with redirect_stdout(sys.stderr):
            description = importlib.import_module(f"robot_descriptions.{modules[key]}")
    except Exception as error:  # Git's errors have no common type, and git itself may be missing.
        raise ArmsightError(
            f"The description of {name} could not be downloaded, which needs git and the network. "
            f"Try again, or give {option('robot')} a URDF file."
        ) from error
    if hasattr(description, "URDF_PATH"):
        return Path(description.URDF_PATH), {}
    return Path(description.XACRO_PATH), dict(getattr(description, "XACRO_ARGS", {}))


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", _NOT_PART_OF_NAME.sub("", name.lower()))
