"""The servo studies' figures: rows of small panels, written without a window."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from armsight.servo.networks.training import Training
from armsight.values import Array

Curves = Mapping[str, tuple[Array, Array]]
"""Each curve's x and y, by its label."""


@contextmanager
def _panels(path: Path, count: int, columns: int = 4) -> Iterator[list[Axes]]:
    """Yield the axes of a grid of panels, and then save the figure."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(4 * columns, 6.5), 3.6 * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    yield axes
    for panel in axes:
        panel.grid(alpha=0.25)
    figure.savefig(path, dpi=110)


def regressions(path: Path, trainings: Mapping[str, Training]) -> None:
    """Plot each network's outputs against the wanted ones, on its test samples."""
    with _panels(path, len(trainings)) as axes:
        for panel, (name, training) in zip(axes, trainings.items(), strict=True):
            panel.plot(training.wanted.ravel(), training.predicted.ravel(), ".", markersize=3, alpha=0.5)
            panel.axline((0, 0), slope=1, color="black", linewidth=0.6)
            panel.set(title=f"{name}: R = {training.test_r:.5f}", xlabel="wanted (m, rad)", ylabel="predicted")


def histograms(path: Path, trainings: Mapping[str, Training]) -> None:
    """Plot a histogram of each network's test errors."""
    with _panels(path, len(trainings)) as axes:
        for panel, (name, training) in zip(axes, trainings.items(), strict=True):
            panel.hist(1000 * (training.predicted - training.wanted).ravel(), bins=41, log=True)
            panel.set(title=name, xlabel="test error (mm, mrad)", ylabel="outputs")


def curves(path: Path, by_quantity: Mapping[str, Curves], xlabel: str, *, columns: int = 3, **scales: str) -> None:
    """Plot a panel of curves for each quantity. `scales` may be `xscale="log"` or `yscale="log"`."""
    with _panels(path, len(by_quantity), columns) as axes:
        for panel, (quantity, lines) in zip(axes, by_quantity.items(), strict=True):
            for label, (x, y) in lines.items():
                panel.plot(x, np.array(y, float), "o-" if len(x) < 10 else "-", label=label, linewidth=1.3)
            panel.set(xlabel=xlabel, ylabel=quantity, **scales)
        axes[0].legend(fontsize="small")


def bundles(path: Path, runs: Mapping[str, Sequence[Array]], period: float, ylabel: str) -> None:
    """Plot a panel for each controller, with every run's course over time on a logarithmic scale."""
    with _panels(path, len(runs), 3 if len(runs) > 4 else 4) as axes:
        for panel, (name, courses) in zip(axes, runs.items(), strict=True):
            for course in courses:
                panel.plot(period * np.arange(len(course)), course, color="C0", linewidth=0.5, alpha=0.25)
            if panel is not axes[0]:
                panel.sharex(axes[0])
                panel.sharey(axes[0])
            panel.set(title=name, xlabel="time (s)", ylabel=ylabel, yscale="log")


def feature_paths(path: Path, runs: Mapping[str, Array], goal_px: Array, size: tuple[int, int]) -> None:
    """Plot the features' paths in an image of (width, height). Each run has the shape (steps, features, 2)."""
    with _panels(path, len(runs)) as axes:
        for panel, (name, pixels) in zip(axes, runs.items(), strict=True):
            panel.plot(pixels[..., 0], pixels[..., 1])
            panel.fill(*pixels[0].T, fill=False, linestyle=":", label="start")
            panel.fill(*goal_px.T, fill=False, label="goal")
            panel.set(title=name, xlim=(0, size[0]), ylim=(size[1], 0), xlabel="x (px)", ylabel="y (px)", aspect=1)
        axes[0].legend(fontsize="small")
