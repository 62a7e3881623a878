"""Monte Carlo, SARSA and Q-learning in the paper's workspace: learning curves, and error and steps by position."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from armsight.servo.reach.learners import DEFAULT_EPISODES, DEFAULT_LEARNER, LEARNERS
from armsight.servo.reach.memory import Memory
from armsight.servo.reach.planner import ReachPlanner
from armsight.servo.reach.practice import practise
from armsight.servo.reach.trials import ReachTask, Trials, random_tasks, try_out
from armsight.servo.reach.workspace import Workspace
from armsight.servo.reach.workspaces import paper_workspace
from armsight.values import Array, Progress, no_progress
from armsight.workflows.servo.studies.report import table, write_report

TARGETS = 200
CHECKS = 12
"""Each learner is tried this many times while it practises."""
POSITIONS = {
    "near left": (0, 1, 0),
    "near right": (0, 0, 0),
    "middle": (0.5, 0.5, 0),
    "far middle": (1, 0.5, 0),
    "far left": (1, 1, 0),
    "far right": (1, 0, 0),
    "far left, high": (1, 1, 1),
    "near right, high": (0, 0, 1),
}
"""As shares of the box along x, y and z."""
PAPER = "Q-learning best, then SARSA, then Monte Carlo; none of them reached the sixth of six positions."


class _LearnerResult(NamedTuple):
    checks: dict[int, Trials]
    """On the random targets, after so many episodes."""
    positions: Trials
    history: Array


def run(
    out: Path, seed: int, progress: Progress = no_progress, episodes: int = DEFAULT_EPISODES, targets: int = TARGETS
) -> dict[str, Any]:
    """Train and try each learner, write the report into the folder `out`, and return its summary."""
    space = paper_workspace()
    tasks = random_tasks(space, targets, seed)
    results = {}
    fixed = [ReachTask(_point(space, shares), space.home) for shares in POSITIONS.values()]
    with TemporaryDirectory() as folder:
        memory = Memory.create(Path(folder) / "reach.sqlite", space, seed)
        for name in LEARNERS:
            checks = {}
            for count in np.linspace(0, episodes, CHECKS + 1, dtype=int)[1:].tolist():
                planner = ReachPlanner(space, practise(memory, name, count))
                checks[count] = try_out(planner, tasks)
                progress(f"Learning to reach by {name}", count / episodes)
            results[name] = _LearnerResult(checks, try_out(planner, fixed), memory.history(name))

    learners = {name: _summary(result) for name, result in results.items()}
    summary = {
        "reached_pct": learners[DEFAULT_LEARNER]["reached_pct"],
        "tolerance_mm": 1000 * space.tolerance,
        "targets": targets,
        "episodes": episodes,
        "seed": seed,
        "positions_m": {name: task.target.round(3).tolist() for name, task in zip(POSITIONS, fixed, strict=True)},
        "learners": learners,
        "paper": PAPER,
    }
    out.mkdir(parents=True, exist_ok=True)
    _learning_curves(results).savefig(out / "learning_curves.png", dpi=120)
    _by_position(results, space).savefig(out / "positions.png", dpi=120)
    return write_report(out, summary, _sections(summary))


def _point(space: Workspace, shares: tuple[float, float, float]) -> Array:
    return space.lower + np.array(shares) * (space.upper - space.lower)


def _summary(result: _LearnerResult) -> dict[str, Any]:
    last = result.checks[max(result.checks)]
    failed_checks = [count for count, trials in result.checks.items() if trials.reached.mean() < 0.99]
    last_failed = max(failed_checks, default=0)
    return {
        "reached_pct": round(100 * float(last.reached.mean()), 1),
        "mean_error_mm": round(1000 * float(last.errors.mean()), 1),
        "mean_steps": round(float(last.steps.mean()), 2),
        "episodes_to_99_pct": next((count for count in result.checks if count > last_failed), None),
        "practice_steps": int(result.history[:, 0].sum()),
        "positions": {
            name: {"reached": bool(reached), "error_mm": round(1000 * float(error), 1), "steps": int(steps)}
            for name, reached, error, steps in zip(POSITIONS, *result.positions, strict=True)
        },
    }


def _sections(summary: dict[str, Any]) -> list[str]:
    learners = summary["learners"]
    overall = {}
    for name, figures in learners.items():
        overall[name] = {key: value for key, value in figures.items() if key != "positions"}
    positions = {}
    for place, point in summary["positions_m"].items():
        row = {name: _outcome(**figures["positions"][place]) for name, figures in learners.items()}
        positions[f"{place} {point}"] = row
    return [
        "# Learning to reach",
        f"Simulated: {summary['targets']} random starts and targets after {summary['episodes']} episodes, "
        f"to within {summary['tolerance_mm']:g} mm.",
        table("learner", overall),
        "## Fixed positions, from home",
        table("position (m)", positions),
        f"The paper: {PAPER}",
    ]


def _outcome(reached: bool, error_mm: float, steps: int) -> str:
    return f"{error_mm} mm in {steps} steps" + ("" if reached else ", missed")


def _learning_curves(results: dict[str, _LearnerResult]) -> Figure:
    figure = Figure((13, 3.8), layout="constrained")
    practice, reached, steps = figure.subplots(1, 3, sharex=True)
    for name, result in results.items():
        span = max(len(result.history) // 60, 1)
        smoothed = np.convolve(result.history[:, 0], np.ones(span) / span, "valid")
        practice.plot(span + np.arange(len(smoothed)), smoothed, label=name)
        reached.plot(list(result.checks), [100 * trials.reached.mean() for trials in result.checks.values()], ".-")
        steps.plot(list(result.checks), [trials.steps.mean() for trials in result.checks.values()], ".-")
    practice.set(title="While practising, epsilon-greedy", xlabel="episodes", ylabel="steps an episode", ylim=0)
    reached.set(title="Greedy, on new targets", xlabel="episodes", ylabel="reached (%)")
    steps.set(title="Greedy, on new targets", xlabel="episodes", ylabel="mean steps", ylim=0)
    practice.legend()
    return figure


def _by_position(results: dict[str, _LearnerResult], space: Workspace) -> Figure:
    figure = Figure((11, 6), layout="constrained")
    errors, steps = figure.subplots(2, sharex=True)
    for index, (name, result) in enumerate(results.items()):
        places = np.arange(len(POSITIONS)) + 0.27 * (index - 1)
        errors.bar(places, 1000 * result.positions.errors, 0.25, label=name)
        steps.bar(places, result.positions.steps, 0.25)
    errors.axhline(1000 * space.tolerance, color="black", linestyle=":", label="tolerance")
    errors.set(ylabel="error (mm)")
    steps.set(ylabel="steps from home", xticks=range(len(POSITIONS)), xticklabels=list(POSITIONS))
    figure.legend(ncols=4, loc="outside upper center")
    return figure
