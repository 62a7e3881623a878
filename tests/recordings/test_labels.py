import pytest

from armsight.errors import ArmsightError
from armsight.recordings.labels import read_labels, write_labels
from armsight.values import Movement

MOVEMENTS = (Movement("Stretching-up", 0, 1.5), Movement("pour 2 cups", 1.5, 62.25))


@pytest.mark.parametrize(
    "text",
    [
        "start,end,predicate\n0,1.5,Stretching-up\n1.5,62.25,pour 2 cups",
        "Labels of take 3\n\nLabel;Start (s);End (s);Notes\r\n;;;\r\npour 2 cups;1,5;62,25;\r\nstretching up;0;1,5;x",
        "start\tend\tpredicate\n0:00\t0:01.505\t STRETCHING_UP\n0:01.5\t00:01:02.25\tpour  2 cups\n",
        "start_ms,end_ms,predicate\n0,1500,Stretching-up\n1500,1500,Resting\n1500,62250,pour 2 cups",
    ],
)
def test_labels_as_people_type_them(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    assert read_labels(tmp_path / "a.csv") == MOVEMENTS


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "no movements"),
        ("0,2,a\n1,3,b", "lines 2 and 3 overlap"),
        ("0,1,a\n3,2,b", "line 3.*no span"),
        ("0,soon,a", "line 2.*no span"),
        ("#DIV/0!,1,a\n1,2,b", "line 2.*no span"),
        ("0,1,\x1b[32ma", "printable"),
        ("0,1,", "line 2: give a predicate"),
        ("0,1,a\n1,2,pick, then place", "line 3, has more cells"),
    ],
)
def test_bad_labels_name_their_line(tmp_path, rows, cause):
    (tmp_path / "a.csv").write_text(f"start,end,predicate\n{rows}")
    with pytest.raises(ArmsightError, match=cause):
        read_labels(tmp_path / "a.csv")


def test_any_words_come_back_and_none_is_a_formula(tmp_path):
    words = ['=HYPERLINK("x")', "'=1", "grüßen; 把持, then", "#1", "12"]
    write_labels(tmp_path / "a.csv", movements := tuple(Movement(word, i, i + 1) for i, word in enumerate(words)))
    assert read_labels(tmp_path / "a.csv") == movements
    assert "\"'=HYPER" in (tmp_path / "a.csv").read_text(encoding="utf-8")
