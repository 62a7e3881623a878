"""Find out what this machine can show. Qt aborts and VTK crashes where it cannot, so another process tries first."""

import os
import subprocess
import sys
from importlib.util import find_spec
from typing import NamedTuple

from armsight.errors import ArmsightError

_SOFTWARE_RENDERERS = (b"llvmpipe", b"softpipe", b"Software")
_PROBE = """
from PySide6.QtGui import QGuiApplication, QOffscreenSurface, QOpenGLContext, QSurfaceFormat
print("qt", flush=True)
application = QGuiApplication(["armsight"])
assert application.platformName() not in ("offscreen", "minimal"), "Qt's platform is " + application.platformName()
print("window", flush=True)
wanted = QSurfaceFormat()
wanted.setVersion(3, 2)
wanted.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
surface, context = QOffscreenSurface(), QOpenGLContext()
surface.setFormat(wanted)
surface.create()
context.setFormat(wanted)
assert context.create() and context.makeCurrent(surface), "no OpenGL context can be made"
assert not context.isOpenGLES() and context.format().version() >= (3, 2), "OpenGL is older than 3.2"
print("opengl", context.functions().glGetString(0x1F01), flush=True)  # GL_RENDERER
"""


class Display(NamedTuple):
    """What this machine can show: a window at all, and OpenGL 3.2 in it."""

    window: bool
    opengl: bool
    software: bool = False
    """OpenGL runs on the processor."""
    problem: str = ""
    """Why there is no window, if there is none."""


def probe_display() -> Display:
    """Find out whether a window can be opened, and with what OpenGL.

    Raises:
        ArmsightError: The viewer's packages are not installed, or Qt does not load.
    """
    if not all(map(find_spec, ("PySide6", "pyvista", "pyvistaqt"))):
        raise ArmsightError("The viewer is an extra. In Armsight's folder, run: pip install '.[viewer]'")
    passed, complaints = _run_probe()
    if b"qt" not in passed:
        raise ArmsightError(
            f"Qt does not load ({' '.join(complaints[-1:])}). Install the system libraries that docs/viewer.md lists."
        )
    if b"window" in passed:
        software = any(name in passed for name in _SOFTWARE_RENDERERS)
        return Display(window=True, opengl=b"opengl" in passed, software=software)
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        problem = "There is no display: DISPLAY is not set."
    else:
        cause = next((line for line in complaints if not line.startswith(("Traceback", " "))), "Qt stopped")
        problem = f"No window can be opened ({cause}). Check the display and docs/viewer.md's libraries."
    return Display(window=False, opengl=False, problem=problem)


def _run_probe() -> tuple[list[bytes], list[str]]:
    """Return the words that the probe printed as it passed its steps, and the lines of its errors."""
    try:
        done = subprocess.run([sys.executable, "-P", "-c", _PROBE], capture_output=True, timeout=30, check=False)
    except subprocess.TimeoutExpired as error:
        return (error.stdout or b"").split(), ["it does not answer"]
    return done.stdout.split(), done.stderr.decode(errors="replace").strip().splitlines()
