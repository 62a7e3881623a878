"""The options of every command that reads a URDF."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

Robot = Annotated[Path, Option("--robot", metavar="URDF", help="A URDF or xacro file, or a name such as so101.")]
RobotArgs = Annotated[
    list[str] | None,
    Option("--robot-arg", metavar="NAME:=VALUE", help="An argument of the xacro file. Once for each."),
]
Tool = Annotated[str | None, Option("--tool", metavar="LINK", help="The tool's link. Default: deduced.")]
Gripper = Annotated[str | None, Option("--gripper", metavar="JOINT", help="The fingers' joint. Default: deduced.")]
ToolOffset = Annotated[
    tuple[float, float, float],
    Option("--tool-offset", metavar="X Y Z", help="The tool point in the tool link's frame, in metres."),
]
Up = Annotated[
    tuple[float, float, float],
    Option("--up", metavar="X Y Z", help="Which way is up in the base frame: 0 0 -1 for an arm on a ceiling."),
]


def xacro_arguments(words: list[str] | None) -> dict[str, str]:
    """Split each `--robot-arg` into its name and its value."""
    arguments = {}
    for word in words or ():
        name, separator, value = word.partition(":=")
        if not (name and separator):
            raise BadParameter(f"{word!r} is not NAME:=VALUE, as in ur_type:=ur5e.", param_hint="--robot-arg")
        arguments[name] = value
    return arguments
