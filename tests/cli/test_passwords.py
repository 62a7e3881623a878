import sys

import pytest

from armsight.cli import main
from armsight.recordings.addresses import is_address

ADDRESSES = [
    "rtsp://admin:SEKRET@127.0.0.1:9/",
    "RTSP:/127.0.0.1/SEKRET",
    "rtsp//127.0.0.1/SEKRET",
    "admin:SEKRET@127.0.0.1",
    "127.0.0.1:9/video.cgi?user=admin&p=SEKRET",
    "127.0.0.1/user=admin_password=SEKRET_channel=1",
]


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize(
    "command",
    [
        "watch {} --station s --out o",
        "teach {} --robot r --out o",
        "calibrate {} --station s",
        "view run --video={}",
        "serve {}",
        "posture --connect {}",
    ],
)
def test_a_url_in_the_wrong_place_is_refused_and_not_repeated(command, address, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["armsight", *command.format(address).split()])
    monkeypatch.setattr(sys, "stderr", sys.stderr)
    monkeypatch.setattr("gc.set_threshold", lambda _: None)
    with pytest.raises(SystemExit, match="ARMSIGHT_SOURCE") as ending:
        main()
    assert "SEKRET" not in str(ending.value)


@pytest.mark.parametrize(
    "word",
    [
        "takes/cam@2x.mp4",
        r"C:\Users\me@work\a.mp4",
        "127.0.0.1:50051",
        "2026-03-01 14:03",
        "m:=package://a/b",
        "http/a",
    ],
)
def test_other_words_are_no_addresses(word):
    assert not is_address(word)
