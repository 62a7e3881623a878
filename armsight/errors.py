"""The errors that Armsight raises, and how a message names an option that the reader can change."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

_COMMAND_LINE_VARIABLE = "ARMSIGHT_COMMAND_LINE"
_IRREGULAR_FLAGS = {"robot_args": "--robot-arg"}


class ArmsightError(Exception):
    """Bad input or an impossible request. The message names the file, the cause and the remedy.

    Every error that Armsight raises on purpose is of this type. A subtype keeps the data that a program needs to
    recover.
    """

    def __str__(self) -> str:
        # A subtype passes its data on after the message, so that it can be sent from one process to another.
        return str(self.args[0])


class OutputExistsError(ArmsightError):
    """The output is there already. Nothing was changed, and `replace=True` would replace it.

    Attributes:
        path: The file or folder that is in the way.
    """

    def __init__(self, message: str, path: Path) -> None:
        super().__init__(message, path)
        self.path = path


class ChoiceError(ArmsightError):
    """An input holds several cameras, topics, arms or links, and none of them was chosen, or one that it lacks.

    Attributes:
        keyword: The keyword argument that makes the choice, such as `image`.
        choices: The values that it can take for this input.
    """

    def __init__(self, message: str, keyword: str, choices: Iterable[str]) -> None:
        self.keyword = keyword
        self.choices = tuple(choices)
        super().__init__(message, keyword, self.choices)


def option(keyword: str, value: object = None) -> str:
    """Name an option in a message, in the form that the reader would type.

    In a program, `option("time_offset")` is `time_offset` in backticks, and `option("replace", True)` is
    `replace=True`. Under the `armsight` command they are --time-offset and --replace.

    Args:
        keyword: The keyword argument's name.
        value: The value to suggest, if any. True stands for a flag that takes no value.
    """
    if _COMMAND_LINE_VARIABLE not in os.environ:
        return f"`{keyword}`" if value is None else f"`{keyword}={value!r}`"
    flag = _IRREGULAR_FLAGS.get(keyword, "--" + keyword.replace("_", "-"))
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        return " ".join(f"{flag} {name}:={setting}" for name, setting in value.items())
    return f"{flag} {value}"


@contextmanager
def options_as_flags() -> Iterator[None]:
    """Make `option` give flags. This is kept in the environment, so that worker processes inherit it."""
    os.environ[_COMMAND_LINE_VARIABLE] = "1"
    try:
        yield
    finally:
        os.environ.pop(_COMMAND_LINE_VARIABLE, None)
