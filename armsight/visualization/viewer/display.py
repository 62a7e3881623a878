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
    window: bool
    opengl: bool
    software: bool = False
    """OpenGL runs on the processor."""
    problem: str = ""
    """Why there is no window, if there is none."""


def probe_display() -> Display:
    if not all(map(find_spec, ("PySide6", "pyvista", "pyvistaqt"))):
        raise ArmsightError("The viewer is an extra. Install it with: pip install 'armsight[viewer]'")
    try:
        done = subprocess.run([sys.executable, "-P", "-c", _PROBE], capture_output=True, timeout=30, check=False)
        passed, complaints = done.stdout.split(), done.stderr.decode(errors="replace").strip().splitlines()
    except subprocess.TimeoutExpired as error:
        passed, complaints = (error.stdout or b"").split(), ["it does not answer"]
    if b"qt" not in passed:
        raise ArmsightError(
            f"Qt does not load ({' '.join(complaints[-1:])}). Install the system libraries that docs/viewer.md lists."
        )
    if b"window" in passed:
        return Display(True, b"opengl" in passed, any(name in passed for name in _SOFTWARE_RENDERERS))
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return Display(False, False, problem="There is no display: DISPLAY is not set.")
    cause = next((line for line in complaints if not line.startswith(("Traceback", " "))), "Qt stopped")
    return Display(
        False, False, problem=f"No window can be opened ({cause}). Check the display and docs/viewer.md's libraries."
    )
