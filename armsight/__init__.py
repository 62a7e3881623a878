"""Armsight: an independent witness for a robot arm.

Teach a station from a recording and its joint log, and then watch other recordings with it:

    import armsight

    armsight.teach("take1.mp4", robot="arm.urdf", out="station")
    run = armsight.watch("take2.mp4", station="station", out="run")
    print(run.table())

The public names are listed in `__init__.pyi`. Each is imported when it is first used.
"""

import lazy_loader as _lazy_loader

from armsight.numba_cache import ensure_cache_folder as _ensure_cache_folder

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)

_ensure_cache_folder()
