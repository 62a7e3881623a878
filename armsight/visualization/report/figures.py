"""What the reports' Matplotlib figures share."""

import io
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import Figure


def add_legend(figure: Figure, handles: Sequence[Artist], names: Sequence[str], **options: Any) -> None:
    """Add a legend without a frame. The names may be a user's, so a dollar sign in them starts no formula."""
    legend = figure.legend(handles, names, frameon=False, **options)
    for text in legend.get_texts():
        text.set_parse_math(False)


def as_png(figure: Figure) -> bytes:
    """Return a figure as the content of a PNG file."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()
