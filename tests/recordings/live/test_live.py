import shutil
import ssl
import subprocess
import threading
import time
from itertools import pairwise

import cv2
import numpy as np
import pytest

from armsight.errors import ArmsightError
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.recordings.live.source import LiveFrame, LiveSource
from tests.recordings.live.network_cameras import MjpegCamera, RtspCamera
from tests.service.scripted import eventually, red


@pytest.fixture
def video(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", 64, 48, 30) as writer:
        for index in range(15):
            writer.write(red(10 * index))
    return str(writer.path)


def test_a_file_plays_at_its_own_pace_and_then_has_ended(video):
    frames, begun = [], time.monotonic()
    with LiveSource(video) as source:
        while (frame := source.next(0.1)) or not source.ended:
            if frame:
                assert frame.time <= time.monotonic()
                frames.append(frame)
    assert frames[-1].time - begun >= 14 / 30
    assert len(frames) + source.dropped >= 14
    assert all(abs(frame.image[0, 0, 0] - 300 * frame.position) < 6 for frame in frames)
    assert "has ended" in source.problem


def test_the_newest_frame_wins_and_the_others_are_counted(video):
    with LiveSource(video) as source:
        eventually(lambda: source.ended)
        assert source.next(0).position == pytest.approx(14 / 30)
        assert source.dropped == 14
        assert source.next(0) is None


def test_each_pass_of_a_loop_is_a_new_stretch_and_time_goes_on(video):
    with LiveSource(video, loop=True) as source:
        frames = [source.next(30) for _ in range(35)]
    for earlier, later in pairwise(frames):
        assert later.time > earlier.time
        assert later.position > earlier.position or later.stretch > earlier.stretch
    assert len({frame.stretch for frame in frames}) >= 3


@pytest.mark.parametrize("kind", [MjpegCamera, RtspCamera])
def test_a_stream_that_hangs_up_or_stalls_is_reported_and_found_again(kind):
    def shows(value):
        frame = source.next(0.1)
        return frame if frame and abs(int(frame.image[0, 0, 0]) - value) < 8 else None

    with kind(red(100)) as camera, LiveSource(camera.url) as source:
        first = eventually(lambda: shows(100))
        camera.hang_up()
        problems = [eventually(lambda: source.problem)]
        camera.image = red(150)
        second = eventually(lambda: shows(150))
        camera.flowing.clear()
        problems += [eventually(lambda: source.problem)]
        source.next(0)
        assert source.next(1.2) is None, "A frame that the decoder had held back came out as new."
        camera.image = red(200)
        camera.flowing.set()
        third = eventually(lambda: shows(200))
    assert first.stretch < second.stretch < third.stretch
    assert all("127.0.0.1" in problem and "hunter2" not in problem for problem in problems)


def test_a_wrong_password_is_named():
    class Strict(MjpegCamera):
        def talk(self, peer):
            peer.recv(4096)
            peer.sendall(b"HTTP/1.0 401 Unauthorized\r\n\r\n")

    with Strict(red(1)) as camera, LiveSource(camera.url) as source:
        eventually(lambda: "refuses the user name or the password" in source.problem)
    assert "hunter2" not in source.problem


def test_a_local_camera_is_asked_for_mjpg_on_the_main_thread_and_opened_again_when_it_fails(monkeypatch):
    class Capture:
        def __init__(self, device):
            self.pictures = [red(100)[..., ::-1].copy()]
            devices.append(device)
            threads.append(threading.current_thread())

        def set(self, setting, value):
            settings.append((setting, value))

        def read(self):
            return (True, self.pictures.pop()) if self.pictures else (False, None)

        def release(self):
            pass

    devices, threads, settings = [], [], []
    monkeypatch.setattr("cv2.VideoCapture", Capture)
    with LiveSource("2", size=(1280, 720)) as source:
        first, second = source.next(30), source.next(30)
        eventually(lambda: "Cannot read camera 2" in source.problem)
    assert np.array_equal(first.image, red(100))
    assert devices[:2] == [2, 2] and second.stretch > first.stretch
    assert threads[0] is threading.main_thread()
    assert settings[:2] == [(cv2.CAP_PROP_FOURCC, int.from_bytes(b"MJPG", "little")), (cv2.CAP_PROP_FRAME_WIDTH, 1280)]


@pytest.mark.skipif(not shutil.which("openssl"), reason="It makes the camera's certificate.")
@pytest.mark.parametrize("kind", [MjpegCamera, RtspCamera])
@pytest.mark.parametrize(("trusted", "name"), [(False, "cell-cam"), (True, ""), (True, "cell-cam")])
def test_a_camera_gets_the_password_only_if_its_certificate_holds(kind, trusted, name, tmp_path, monkeypatch):
    certificate, key = tmp_path / "camera.pem", tmp_path / "key.pem"
    request = [
        "req",
        "-x509",
        "-nodes",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-subj",
        "/CN=cell-cam",
    ]
    subprocess.run(["openssl", *request, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    class Encrypted(kind):
        scheme = kind.scheme + "s"

        def talk(self, peer):
            with context.wrap_socket(peer, server_side=True) as encrypted:
                super().talk(encrypted)

    monkeypatch.setenv("ARMSIGHT_CAMERA_CA", str(certificate) if trusted else "")
    monkeypatch.setenv("ARMSIGHT_CAMERA_NAME", name)
    with Encrypted(red(100)) as camera, LiveSource(camera.url) as source:
        outcome = eventually(lambda: source.next(0.1) or "certificate" in source.problem)
    assert isinstance(outcome, LiveFrame) == (trusted and name == "cell-cam")


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:secret@cam/live",
        "rtsp://admin:se/cret@cam/live",
        "rtsp://admin:se#cret@cam",
        "rtsp://admin:se@cret@cam",
        "rtsp://admin:secret.cam/live",
        "http://cam&pwd=secret",
        "http://cam/video?pwd=secret",
        "http://cam/video?pwd=se@cret",
        "rtsp://cam/user=admin_password=secret_channel=1",
    ],
)
def test_no_password_is_in_a_name(url):
    name = LiveSource(url).name
    assert "cret" not in name and "admin" not in name


@pytest.mark.parametrize(
    "source",
    ["missing.mp4", "ftp://admin:secret@cam/a", "admin:secret@cam/live", "cam/secret", "c?p=secret.mp4", __file__],
)
def test_what_is_no_source_is_refused_at_once(source):
    with pytest.raises(ArmsightError) as error:
        LiveSource(source)
    assert "secret" not in str(error.value)
