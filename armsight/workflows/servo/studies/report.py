"""A study's summary.json and report.md."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from armsight.storage import write_atomically
from armsight.values import Progress

FORMAT_VERSION = 1
T = TypeVar("T")


def write_report(out: Path, summary: dict[str, Any], sections: Iterable[str]) -> dict[str, Any]:
    """The report ends with every figure in the folder."""
    summary = {"format_version": FORMAT_VERSION, **summary}
    figures = [f"![{path.stem}]({path.name})" for path in sorted(out.glob("*.png"))]
    write_atomically(out / "report.md", "\n\n".join([*sections, "## Figures", *figures]) + "\n")
    write_atomically(out / "summary.json", json.dumps(summary, indent=2, allow_nan=False) + "\n")
    return summary


def table(corner: str, rows: Mapping[Any, Mapping[Any, Any]]) -> str:
    """Markdown with a row for each key, and the first row's keys as columns."""
    columns = list(next(iter(rows.values())))
    lines = [[corner, *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *(row.get(column) for column in columns)] for name, row in rows.items()]
    return "\n".join("| " + " | ".join(map(cell, line)) + " |" for line in lines)


def cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " / ".join(map(cell, value))
    if isinstance(value, float):
        return f"{value:.6g}" if 0.99 < value < 1 else f"{value:.5g}"
    return "-" if value is None else str(value)


def told(items: Sequence[T], stage: str, progress: Progress) -> Iterator[T]:
    for index, item in enumerate(items):
        yield item
        progress(stage, (index + 1) / len(items))
