"""The `armsight` command: parse, call, print. Each command imports its work only when it runs."""

import atexit
import gc
import os
import sys
from itertools import pairwise
from typing import Annotated

import typer

import armsight
from armsight.cli import (
    audit,
    calibrate,
    demo,
    describe,
    inspect,
    pick,
    query,
    record,
    serve,
    servo,
    teach,
    view,
    watch,
)
from armsight.cli.console import forgiving
from armsight.errors import ArmsightError, options_as_flags
from armsight.interrupts import quiet_exit_on_ctrl_c
from armsight.recordings.addresses import refuse_address

app = typer.Typer(
    help="An independent witness for a robot arm: posture, predicates and encoder checks from fixed cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (demo, inspect, teach, watch, audit, describe, view, calibrate, record, serve, query, pick):
    app.add_typer(commands.app)
app.add_typer(servo.app, name="servo")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"armsight {armsight.__version__}")
        raise typer.Exit


@app.callback()
def _before_each_command(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    context.with_resource(options_as_flags())


def _refuse_stray_addresses(words: list[str]) -> None:
    """A camera's URL in any place but `--source` would be repeated, with its password, by some error message."""
    for before, word in pairwise(["", *words]):
        if before != "--source" and not word.startswith("--source="):
            refuse_address(word)


def main() -> None:
    """Run the command, and turn an error that the user can mend into one line and the status 1."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Our matrices are small, and the other core is decoding.
    gc.set_threshold(50_000)  # Importing makes many objects and no garbage.
    atexit.register(gc.freeze)  # Nor is any worth seeking on the way out.
    sys.stderr = forgiving(sys.stderr)
    try:
        _refuse_stray_addresses(sys.argv[1:])
        with quiet_exit_on_ctrl_c():
            app()
    except ArmsightError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename or 'input or output'}: {error.strerror or error}.")
