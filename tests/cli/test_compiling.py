import pytest
from numba import njit

from armsight.cli import compiling
from armsight.cli.console import progress_with_compiling


@pytest.mark.parametrize(("noticed_s", "notes"), [(0.0, 1), (float("inf"), 0)])
def test_long_compiling_is_told_once(monkeypatch, capsys, noticed_s, notes):
    monkeypatch.setattr(compiling, "NOTICED_S", noticed_s)
    double = njit(lambda value: 2 * value)
    with progress_with_compiling():
        assert (double(1), double(1.5)) == (2, 3.0)
    assert capsys.readouterr().err.count("Compiling for this machine") == notes
