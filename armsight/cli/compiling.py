"""Tell the user why the first run after an install is slow."""

import sys
from contextlib import AbstractContextManager

from numba.core import event

NOTICED_S = 2.0
"""A later run may still compile a function or two, which is not worth a note."""


class _CompileNote(event.TimingListener):
    is_told = False

    def on_end(self, ended: event.Event) -> None:
        super().on_end(ended)
        if self.done and self.duration > NOTICED_S and not self.is_told:
            self.is_told = True
            note = "note: Compiling for this machine. That is done once, and can take a minute."
            print(note, file=sys.stderr, flush=True)


def compile_note() -> AbstractContextManager[object]:
    """Within this context, say once on standard error that numba is compiling, if that takes long."""
    return event.install_listener("numba:compile", _CompileNote())
