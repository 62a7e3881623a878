"""The options of every command that reads a URDF."""

from pathlib import Path
from typing import Annotated

from typer import Option

Robot = Annotated[Path, Option("--robot", metavar="URDF", help="The arm's URDF or xacro file.")]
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
