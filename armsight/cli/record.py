"""`armsight record`."""

import math
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from armsight.cli import flags
from armsight.errors import ArmsightError
from armsight.interrupts import stop_requests

if TYPE_CHECKING:
    from armsight.recordings.live.joint_stream import JointStream
    from armsight.workflows.record import Tally

app = typer.Typer()
_BAR_WIDTH = 30
_PRINT_EVERY_S = 10


@app.command()
@flags.with_flags(robot=flags.RobotFlags)
def record(
    context: typer.Context,
    *,
    sources: Annotated[
        list[str],
        typer.Option(
            "--source",
            metavar="[NAME=]CAMERA|URL",
            envvar="ARMSIGHT_SOURCE",
            help="A camera's number or device, or a stream's URL. Of several, once for each, with its name. "
            "Put a URL with a password in the variable, which no process list shows.",
        ),
    ],
    urdf: Annotated[Path, typer.Option("--robot", metavar="URDF", help="The arm's URDF or xacro file.")],
    out: Annotated[
        Path, typer.Option(metavar="NAME.mp4", help="The video, or several cameras' folder. The log goes beside it.")
    ],
    robot: flags.Keywords,
    joint_topics: Annotated[
        list[str] | None,
        typer.Option("--joint-topic", metavar="TOPIC", help="A JointState topic of ROS 2. May be repeated."),
    ] = None,
    mapping: flags.MappingFile = None,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="The picture size to ask of a local camera.")] = None,
    seconds: Annotated[float | None, typer.Option(min=0.1, help="Stop after this long.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a recording of the same name.")] = False,
) -> None:
    """Record cameras and joints on one clock, to teach from.

    The joints come from ROS 2, or from standard input. There, another program sends a line for each reading: JSON such
    as {"joint1": 0.3}, or CSV under a header of joint names. Ctrl-C, or the end of that input, ends the recording and
    saves it.
    """
    if size is not None and not re.fullmatch(r"\d{1,5}[xX]\d{1,5}", size):
        raise ArmsightError(f"--size is {size!r}. Write the width and the height, such as 1280x720.")
    named = _named(sources)
    joints = _open_joints(context, joint_topics)

    from armsight.geometry.urdf import load_arm
    from armsight.recordings.joint_log.mapping import read_mapping
    from armsight.recordings.live.source import LiveSource
    from armsight.recordings.live.take import log_path
    from armsight.workflows import record as workflow

    rules = read_mapping(mapping)
    arm = load_arm(urdf, arguments=robot.pop("robot_args", None), **robot)
    width, _, height = (size or "").lower().partition("x")
    asked = (int(width), int(height)) if size else None
    cameras = {name: LiveSource(source, size=asked) for name, source in named.items()}
    path = workflow.vacant_path(out, list(cameras), replace, [*(one.file for one in cameras.values()), mapping, urdf])
    awaited = ", ".join(camera.name for camera in cameras.values())
    print(f"Waiting for {awaited} and the joints. Ctrl-C ends the recording and saves it.", file=sys.stderr)
    with stop_requests() as stop, _display() as show:
        tally = workflow.record(
            cameras, joints, arm, path, mapping=rules, seconds=seconds or math.inf, stop=stop, show=show
        )
    print(_describe(tally))
    print(f"Saved {path} and {log_path(path, any(cameras))}.")


def _named(sources: list[str]) -> dict[str, str]:
    """Give each source its camera's name. A source may hold a password, so no message repeats one."""
    matches = [re.fullmatch(r"(\w[\w-]*)=(.+)", source) for source in sources]
    if len(sources) == 1 and (matches[0] is None or Path(sources[0]).exists()):
        return {"": sources[0]}
    named = {match[1]: match[2] for match in matches if match}
    if len({name.casefold() for name in named}) < len(sources):
        raise ArmsightError("Give each camera a name of its own, as in --source front=0 --source side=2.")
    return named


def _open_joints(context: typer.Context, topics: list[str] | None) -> "JointStream":
    """Start to read the joints, before the slow imports, so that no line waits to be stamped."""
    from armsight.recordings.live.joint_stream import JointStream
    from armsight.recordings.live.ros_topics import topic_joints

    if topics:
        return context.with_resource(topic_joints(topics))
    if sys.stdin.isatty():
        raise ArmsightError(
            "Name the joints' ROS 2 topic with --joint-topic, or pipe them in: your_program | armsight record ..."
        )
    # Python cannot exit while a thread waits on sys.stdin itself.
    return JointStream(open(sys.stdin.fileno(), encoding="utf-8", errors="replace", closefd=False))


@contextmanager
def _display() -> Iterator[Callable[["Tally"], None]]:
    """Yield a function that shows the recording's state: live on a terminal, and elsewhere now and then."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    told: set[int] = set()

    def tell(tally: "Tally") -> None:
        step = int(tally.seconds // _PRINT_EVERY_S)
        if step not in told:
            told.add(step)
            print(_describe(tally), file=sys.stderr, flush=True)

    if not sys.stderr.isatty():
        yield tell
        return
    with Live(console=Console(stderr=True), transient=True) as live:
        yield lambda tally: live.update(Text(_describe(tally)))


def _describe(tally: "Tally") -> str:
    lines = [f"{tally.seconds:.1f} s, {tally.frames} frames, {tally.readings} readings. Range covered:"]
    width = max(len(covered.joint) for covered in tally.coverage)
    for covered in tally.coverage:
        low = min(int(covered.low * _BAR_WIDTH), _BAR_WIDTH - 1)
        bar = "." * low + "#" * max(math.ceil(covered.high * _BAR_WIDTH) - low, 1)
        lines.append(f"  {covered.joint:{width}}  [{bar:.<{_BAR_WIDTH}}] {covered.high - covered.low:4.0%}")
    return "\n".join([*lines, *(f"warning: {warning}" for warning in tally.warnings)])
