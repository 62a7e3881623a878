import struct
import zlib

import cv2
import numpy as np
import pytest

from armsight.errors import ArmsightError
from armsight.recordings.footage import open_footage
from armsight.workflows.servo.locate import read_depth


@pytest.mark.parametrize("read", [open_footage, read_depth])
@pytest.mark.parametrize("side", [8200, 12_000, 30_000])
def test_a_huge_picture_is_refused_by_its_header_alone(tmp_path, monkeypatch, side, read):
    data = bytearray(cv2.imencode(".png", np.zeros((1, 1), np.uint8))[1])
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "huge.png").write_bytes(data)
    monkeypatch.setattr(cv2, "imdecode", lambda *_: pytest.fail("It was decoded."))
    with pytest.raises(ArmsightError, match=r"huge\.png .*over 67,108,864 pixels"):
        read(tmp_path / "huge.png")
