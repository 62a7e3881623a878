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
    """Write summary.json and report.md, which ends with every figure in the folder. Return the summary as stored."""
    summary = {"format_version": FORMAT_VERSION, **summary}
    figures = [f"![{path.stem}]({path.name})" for path in sorted(out.glob("*.png"))]
    write_atomically(out / "report.md", "\n\n".join([*sections, "## Figures", *figures]) + "\n")
    write_atomically(out / "summary.json", json.dumps(summary, indent=2, allow_nan=False) + "\n")
    return summary


def table(corner: str, rows: Mapping[Any, Mapping[Any, Any]]) -> str:
    """Make a Markdown table with a row for each key, and the first row's keys as columns."""
    columns = list(next(iter(rows.values())))
    lines = [[corner, *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *(row.get(column) for column in columns)] for name, row in rows.items()]
    return "\n".join("| " + " | ".join(map(_cell_text, line)) + " |" for line in lines)


def _cell_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " / ".join(map(_cell_text, value))
    if isinstance(value, float):
        return f"{value:.6g}" if 0.99 < value < 1 else f"{value:.5g}"  # Correlations differ in their last digits.
    return "-" if value is None else str(value)


def with_progress(items: Sequence[T], stage: str, progress: Progress) -> Iterator[T]:
    """Yield the items, and report progress after each."""
    for index, item in enumerate(items):
        yield item
        progress(stage, (index + 1) / len(items))
