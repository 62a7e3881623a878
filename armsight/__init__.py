"""Armsight: an independent witness for a robot arm."""

from armsight.numba_cache import ensure_cache_folder as _ensure_cache_folder

_ensure_cache_folder()
