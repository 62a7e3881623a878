import numpy as np
import pytest

from armsight.errors import ArmsightError
from armsight.recordings.link_table import read_links
from armsight.simulation.spider import spider

A, B = (link.name for link in spider().links[1:3])
HEADER = f"time,{A}.x,{A}.y,{B}.x,{B}.y\n"


def read(tmp_path, text, cameras=("",), encoding="utf-8"):
    (path := tmp_path / "links.csv").write_text(text, encoding=encoding)
    return list(read_links(path, spider(), cameras))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (HEADER + "0,1.5,2,3,4\n0.5,,,5,6\n", "utf-8"),
        (HEADER + "0,1.5,2,3,4\n0.5,nan,7,5,6\n1,8", "utf-8-sig"),
        (f"{B}_y;{B}_x;note;{A.upper()}.X [px];{A}.y;Time [ms]\r\n4;3;a;1,5;2;0\r\n6;5;b;#N/A;;500\r\n", "utf-16"),
    ],
)
def test_a_table_is_read_however_it_was_saved(tmp_path, text, encoding):
    moments = read(tmp_path, text, encoding=encoding)
    places = [(moment.time, {link.link: link.centre_px for link in moment.links}) for moment in moments]
    assert places == [(0, {A: (1.5, 2), B: (3, 4)}), (0.5, {B: (5, 6)})]


def test_rows_of_one_time_are_one_moment_with_their_cameras_and_covariances(tmp_path):
    header = f"time,{A}.x,{A}.y,camera,{A}.var_x,{A}.cov_xy,{A}.var_y\n"
    first, second = read(tmp_path, header + "0,1,2,front,4,1,9\n0,3,4,side,,,\n1,5,6,side,,,\n", ("front", "side"))
    assert [link.camera for link in (*first.links, *second.links)] == ["front", "side", "side"]
    np.testing.assert_array_equal(first.links[0].covariance_px, [[4, 1], [1, 9]])
    assert first.links[1].covariance_px is None


def test_a_point_that_is_no_link_is_named_and_left_out(tmp_path, caplog):
    (moment,) = read(tmp_path, f"time,{A}.x,{A}.y,nose.x,nose.y\n0,1,2,3,4\n")
    assert [link.link for link in moment.links] == [A] and "nose cannot be used" in caplog.text


@pytest.mark.parametrize(
    ("text", "cameras", "message"),
    [
        (f"{A}.x,{A}.y\n1,2\n", [""], "no column `time`"),
        ("time,nose.x,nose.y\n0,1,2\n", [""], f"LINK is one of: {A}, {B}"),
        (f"time,{A}.x\n0,1\n", [""], "only one of the columns"),
        (f"time,{A}.x,{A}.y,{A}.x\n0,1,2,3\n", [""], "two columns"),
        (HEADER + "0,1,2,3,4\n0,1,2,3,4\n", [""], "line 3, has the time"),
        (HEADER + "0,1,2,3,4\n,1,2,3,4\n", [""], "line 3, has no time"),
        (HEADER + "0,1,2,3,4\n1,left,2,3,4\n", [""], "line 3, has text"),
        (HEADER + "0,1,2,3,4\n1,1,2\n2,1,2,3,4\n", [""], "line 3, has 3 cells"),
        (HEADER + "0,1,2,3,4\n", ["front", "side"], "no column `camera`"),
        (f"time,camera,{A}.x,{A}.y\n0,top,1,2\n", ["front", "side"], "no camera 'top'"),
    ],
)
def test_a_wrong_table_is_refused_with_its_cause(tmp_path, text, cameras, message):
    with pytest.raises(ArmsightError, match=message):
        read(tmp_path, text, cameras)
