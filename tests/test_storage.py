import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsight.errors import ArmsightError
from armsight.ownership import MANIFEST
from armsight.storage import changed_folder, check_output, disown, new_folder, pack, unpack, write_into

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
    with pytest.raises(ArmsightError, match="replace=True"):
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


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write(folder, files):
    with new_folder(folder, "marker", replace=True) as draft:
        put(draft, {"marker": "", **files})


def texts(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name not in (MANIFEST, "marker"))
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


NAMES = st.sets(st.sampled_from(["a.yaml", "a.kept.yaml", "b", "deep/a.yaml", "deep/er/ü.mp4", ".hidden"]))


@given(NAMES, NAMES, NAMES)
def test_replacing_keeps_all_of_the_users_and_nothing_of_the_earlier(tmp_path_factory, earlier, users, new):
    folder = tmp_path_factory.mktemp("out")
    write(folder, dict.fromkeys(earlier, "earlier"))
    put(folder, {name: f"my {name}" for name in users})
    for _ in range(2):
        write(folder, dict.fromkeys(new, "new"))
    found = texts(folder)
    assert sorted(found.values()) == sorted([*(f"my {name}" for name in users), *["new"] * len(new)])
    assert all(found[name] == "new" for name in new) and all(found[name] == f"my {name}" for name in users - new)


def test_an_input_that_armsight_wrote_outlives_the_folder(tmp_path):
    write(tmp_path, {"camera.yaml": "first", "mapping.yaml": "first", "report.html": "first"})
    disown(tmp_path, [tmp_path / "camera.yaml", tmp_path / "mapping.yaml", None])
    write(tmp_path, {"camera.yaml": "second"})
    assert texts(tmp_path) == {"camera.yaml": "second", "camera.kept.yaml": "first", "mapping.yaml": "first"}


def test_nothing_is_written_or_deleted_outside_the_folder(tmp_path):
    put(tmp_path, {"elsewhere/a": "mine", "out/marker": ""})
    (tmp_path / "out/link").symlink_to(tmp_path / "elsewhere")
    listed = dict.fromkeys(["marker", "link/a", "../elsewhere/a", str(tmp_path / "elsewhere/a")])
    (tmp_path / "out" / MANIFEST).write_text(json.dumps({"version": 1, "files": listed}))
    write(tmp_path / "out", {"link/a": "new"})
    assert texts(tmp_path / "elsewhere") == {"a": "mine"}


def test_a_change_leaves_the_other_files_armsights(tmp_path):
    write(tmp_path, {"a": "first", "b": "first"})
    with changed_folder(tmp_path) as draft:
        put(draft, {"a": "second"})
    put(tmp_path, {"c.csv": "mine"})
    write_into(tmp_path, "c.csv", "second")
    assert texts(tmp_path) == {"a": "second", "b": "first", "c.csv": "second", "c.kept.csv": "mine"}
    write(tmp_path, {})
    assert texts(tmp_path) == {"c.kept.csv": "mine"}


def test_an_output_is_overwritten_only_on_request_and_never_if_it_is_an_input(tmp_path):
    put(tmp_path, {"photos/0.png": "mine"})
    check_output(tmp_path / "photos/0.png", replace=True, inputs=[None, tmp_path / "absent"])
    with pytest.raises(ArmsightError, match="replace=True"):
        check_output(tmp_path / "photos/0.png", replace=False)
    for source in ("photos", "photos/../photos/0.png"):
        with pytest.raises(ArmsightError, match="one of the inputs"):
            check_output(tmp_path / "photos/0.png", replace=True, inputs=[tmp_path / source])
