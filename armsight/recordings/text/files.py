"""Read text files in UTF-8 or UTF-16, and parse settings in YAML or JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from armsight.errors import ArmsightError
from armsight.recordings import kinds

MAX_SETTINGS_BYTES = 2**20
MAX_NESTING = 32


def read_text(path: Path, limit: int = MAX_SETTINGS_BYTES) -> str:
    """Read a whole text file of at most `limit` bytes."""
    return "".join(read_lines(path, limit))


def read_lines(path: Path, limit: int) -> Iterator[str]:
    """Read a text file of at most `limit` bytes, line by line."""
    kinds.check_file(path)
    if path.stat().st_size > limit:
        raise ArmsightError(
            f"{path} is larger than {limit >> 20} MiB, the most for a file of its kind. Check the path."
        )
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    try:
        with path.open(encoding=encoding) as lines:
            yield from lines
    except UnicodeError as error:
        raise ArmsightError(f"{path} is not UTF-8 text. Check the path, or save the file as UTF-8.") from error


class _TextLoader(yaml.BaseLoader):
    """Every value stays text, so a joint named `on` or `010` keeps its name, and tags are ignored."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise yaml.YAMLError(f"it is nested more than {MAX_NESTING} deep")
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            keys = [key.value for key, _ in node.value]
            raise yaml.YAMLError(f"it gives {max(mapping, key=keys.count)!r} twice")
        return mapping


def parse_yaml(text: str, path: Path) -> dict[str, Any]:
    """Parse the first document of YAML or JSON that is not empty, with every value as text."""
    text = text.expandtabs(2).replace("\N{NO-BREAK SPACE}", " ")
    try:
        content = next(filter(None, yaml.load_all(text, _TextLoader)), None)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else str(error).splitlines()[0]
        raise ArmsightError(f"{path} is not valid YAML or JSON ({cause}). Correct it.") from error
    if not isinstance(content, dict):
        raise ArmsightError(f"{path} holds no `key: value` settings. Check the path.")
    return content
