"""Expand a xacro file without ROS, and say which argument or package it lacks."""

import re
from collections.abc import Mapping
from pathlib import Path
from unittest.mock import patch

import xacro
from xacro import substitution_args

from armsight.errors import ArmsightError, option
from armsight.geometry.packages import Packages

_NOWHERE = "/not-found/share"
"""Stands for a package's place. Makers' files also name their drivers' packages, in parts that nobody opens."""
_ARGUMENTS_LISTED = 30


class _Arguments(dict[str, str]):
    """The given arguments, to which xacro adds the defaults. It notes the names that the file asks for."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.asked: dict[str, None] = {}

    def __contains__(self, name: object) -> bool:
        self.asked[str(name)] = None
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked[name] = None
        return super().__getitem__(name)


def expand_xacro(path: Path, given: Mapping[str, str], packages: Packages) -> bytes:
    """Expand a xacro file to a URDF. An argument that the file does not know is refused, as a likely misspelling."""

    def find(name: str) -> str:
        return str(next(packages.folders(name), f"{_NOWHERE}/{name}"))

    arguments = _Arguments(given)
    try:
        # xacro has no hook for `$(find ...)`, and its own needs ROS.
        with patch.object(substitution_args, "_eval_find", find), patch.dict(substitution_args._eval_dict, find=find):
            document = xacro.process_file(str(path.resolve()), mappings=arguments)
    except ArmsightError:
        raise
    except Exception as error:  # A xacro file's expressions can raise any kind.
        raise _refusal(path, " ".join(str(error).split()), arguments, packages) from error
    unknown = [name for name in given if name not in arguments.asked]
    if unknown:
        known = (
            f"For {option('robot_args')} choose among: {', '.join(arguments.asked)}"
            if arguments.asked
            else "Leave it out"
        )
        raise ArmsightError(f"{path} has no argument {unknown[0]!r}. {known}.")
    return document.toxml("utf-8")


def _refusal(path: Path, cause: str, arguments: _Arguments, packages: Packages) -> ArmsightError:
    lost = re.search(rf"{_NOWHERE}/([\w.-]+)", cause)
    if lost:
        return packages.missing(lost[1])
    undefined = re.search(r"Undefined substitution argument (\S+)", cause)
    if undefined:
        return ArmsightError(
            f"{path} needs the argument {undefined[1]}. Pass {option('robot_args', {undefined[1]: 'VALUE'})}."
        )
    failure = f"{path} cannot be read as xacro ({cause[:400].rstrip('.')})."
    for name, value in arguments.items():
        choices = _folders_in_place_of(value, cause)
        if choices:
            return ArmsightError(
                f"{path} has no files for {name}:={value}. "
                f"Pass {option('robot_args', {name: 'VALUE'})} with one of: {', '.join(choices)}."
            )
    if not arguments:
        return ArmsightError(f"{failure} Correct it.")
    listed = [f"{name}:={value[:40]}" for name, value in arguments.items()][:_ARGUMENTS_LISTED]
    return ArmsightError(
        f"{failure} Correct it, or set one of its arguments with {option('robot_args')}: {' '.join(listed)}"
    )


def _folders_in_place_of(value: str, cause: str) -> list[str]:
    """If an argument's value is the folder that is missing from a path, the folders that are there."""
    match = re.search(rf"(?:^|[\s'\"])(/[^'\":]*?)/{re.escape(value)}/", cause) if value else None
    if match is None or not Path(match[1]).is_dir() or Path(match[1], value).exists():
        return []
    return sorted(entry.name for entry in Path(match[1]).iterdir() if entry.is_dir())
