import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsight.errors import ArmsightError
from armsight.storage import new_folder, pack, unpack

PACKED = pack("thing", 2, {"name": "ä", "parts": [{"weights": np.arange(50, dtype=np.float32)}], "limit": np.inf})


def test_an_archive_gives_back_values_and_arrays():
    content = unpack(PACKED, "thing", 2, "a")
    weights = content["parts"][0]["weights"]
    assert (content["name"], content["limit"], weights.dtype, weights[49]) == ("ä", np.inf, np.float32, 49)


@given(st.integers(0, len(PACKED) - 1))
def test_an_archive_that_is_cut_anywhere_is_called_damaged(length):
    with pytest.raises(ArmsightError, match=r"a\.npz is damaged"):
        unpack(PACKED[:length], "thing", 2, "a.npz")


@pytest.mark.parametrize(("kind", "version", "cause"), [("thing", 1, "Upgrade"), ("station", 2, "holds a thing")])
def test_a_newer_archive_or_one_of_another_kind_is_refused(kind, version, cause):
    with pytest.raises(ArmsightError, match=cause):
        unpack(PACKED, kind, version, "a")


def test_a_folder_is_replaced_only_on_request_and_on_success(tmp_path):
    def make(text, replace=False, fail=False):
        with new_folder(tmp_path / "out", "marker", replace) as draft:
            (draft / "marker").write_text(text)
            if fail:
                raise KeyboardInterrupt

    make("first")
    with pytest.raises(ArmsightError, match="--replace"):
        make("unasked")
    with pytest.raises(KeyboardInterrupt):
        make("interrupted", replace=True, fail=True)
    assert (tmp_path / "out/marker").read_text() == "first"
    make("second", replace=True)
    assert (tmp_path / "out/marker").read_text() == "second"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_folder_of_other_things_is_never_replaced(tmp_path):
    (tmp_path / "thesis.txt").write_text("precious")
    with pytest.raises(ArmsightError, match="never replaced"), new_folder(tmp_path, "marker", replace=True):
        pass
