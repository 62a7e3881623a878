import importlib
from pathlib import Path

from numba.core.dispatcher import Dispatcher

import armsight

ROOT = Path(armsight.__file__).parent


def compiled_calls():
    """Yield each compiled function with each compiled function that it names."""
    for path in sorted(ROOT.rglob("*.py")):
        if "@njit" in path.read_text():
            module = importlib.import_module(".".join(path.relative_to(ROOT.parent).with_suffix("").parts))
            compiled = {name: value for name, value in vars(module).items() if isinstance(value, Dispatcher)}
            for caller in compiled.values():
                yield from ((caller, compiled[name]) for name in caller.__code__.co_names if name in compiled)


def test_calls_with_fast_maths_are_inlined_so_that_the_first_run_rounds_as_later_ones_do():
    """Otherwise a new caller is linked to the callee itself, and one from Numba's cache to a copy optimised twice."""
    calls = [pair for pair in compiled_calls() if any(one.targetoptions.get("fastmath") for one in pair)]
    assert calls
    assert not {
        f"{callee.__module__}.{callee.__name__}"
        for _, callee in calls
        if not (callee.targetoptions.get("forceinline") or callee.targetoptions.get("inline") == "always")
    }
