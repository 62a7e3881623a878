from fractions import Fraction
from itertools import product

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose

from armsight.errors import ArmsightError
from armsight.recordings.footage import open_footage
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.recordings.joint_log.writer import write_joint_log
from armsight.recordings.recording import load_recordings
from tests.recordings.samples import NAMES, Ros, arm, motion, picture, write_video

NOISE = list(np.random.default_rng(0).integers(0, 255, (40, 64, 64, 3), np.uint8))
TIMES = np.arange(40) / 10
GROUPS_OF_TEN = {"x264-params": "keyint=10:scenecut=0:b-adapt=0:bframes=2"}


def damage(path, index):
    """Overwrite one packet, in stored order."""
    with av.open(str(path)) as container:
        packet = bytes([packet for packet in container.demux(video=0) if packet.size][index])
    path.write_bytes(path.read_bytes().replace(packet, b"\xff" * len(packet)))


@pytest.mark.parametrize(("name", "index"), [("a.mp4", 0), *product(["a.mp4", "a.mkv", "a.avi"], [10, 11, 15, 35])])
def test_damage_costs_the_frames_up_to_the_next_key_frame_and_spoils_no_other(tmp_path, caplog, name, index):
    path = write_video(tmp_path / name, TIMES, NOISE, options=GROUPS_OF_TEN)
    whole = [image for _, image in open_footage(path).frames()]
    damage(path, index)
    footage = open_footage(path)
    times, images = zip(*footage.frames_and_gaps(), strict=True)
    lost = [number for number, image in enumerate(images) if image is None]
    group_end = index // 10 * 10 + 10
    assert_allclose(times, TIMES, atol=1e-3)
    assert lost == list(range(lost[0], group_end)) and lost[0] >= index - 4
    assert all(image is None or np.array_equal(image, true) for image, true in zip(images, whole, strict=True))
    assert [frame.time for frame in footage.frames()] == list(footage.times()) == list(np.delete(times, lost))
    assert caplog.text.count(f"is damaged at {lost[0] / 10:.2f} s") == 1


def test_the_frames_after_one_that_an_avi_has_lost_keep_their_times(tmp_path):
    path = write_video(tmp_path / "a.avi", TIMES, NOISE, options=GROUPS_OF_TEN)
    whole = dict(open_footage(path).frames())
    with av.open(str(path)) as container:
        place = container.streams.video[0].index_entries[15].pos
    data = bytearray(path.read_bytes())
    data[place : place + 8] = bytes(8)
    path.write_bytes(data)
    frames = dict(open_footage(path).frames_and_gaps())
    assert list(frames) == list(whole) and frames[1.5] is None
    assert all(np.array_equal(frames[time], whole[time]) for time in whole if time >= 2)


def test_a_log_with_a_row_for_each_frame_still_fits_a_damaged_video(tmp_path):
    damage(write_video(tmp_path / "a.mp4", TIMES, NOISE, options=GROUPS_OF_TEN), 15)
    write_joint_log(tmp_path / "a.csv", NAMES, None, motion(TIMES))
    [recording] = load_recordings([tmp_path / "a.mp4"], arm())
    assert_allclose(recording.log.at(3.0), motion(3.0), atol=1e-3)


def test_a_damaged_picture_of_a_bag_is_a_gap(tmp_path, caplog):
    ros = Ros("ros2-mcap")
    for index in (0, 1, 3):
        ros.compressed(1 + index / 10, picture(index), "/camera")
    ros.add("/camera", "CompressedImage", 1.2, format="jpeg", data=np.zeros(99, np.uint8))
    frames = open_footage(ros.write(tmp_path)).frames_and_gaps()
    assert [image is None for _, image in frames] == [False, False, True, False]
    assert "is damaged at 0.20 s" in caplog.text


def test_a_video_that_was_never_closed_is_read_up_to_any_cut(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", 64, 64, 10, in_place=True) as writer:
        for image in NOISE:
            writer.write(image)
        data = writer.path.read_bytes()
    assert open_footage(writer.path).count == 40
    fragment = data.rindex(b"moof") - 4
    for length in (*range(fragment - 2, fragment + 200, 7), len(data) - 3000, len(data) - 1):
        writer.path.write_bytes(data[:length])
        assert_allclose(open_footage(writer.path).times()[:25], TIMES[:25], err_msg=str(length - fragment))
    writer.path.write_bytes(data + bytes(4096))
    assert open_footage(writer.path).count >= 30


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
@pytest.mark.parametrize(("hflip", "vflip"), [(False, False), (True, False), (False, True)])
def test_a_mirror_tag_is_applied_after_the_rotation(tmp_path, rotation, hflip, vflip):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 10, width=64, height=48)
        stream.set_display_rotation(rotation, hflip=hflip, vflip=vflip)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(picture(0), "rgb24")), *stream.encode()])
    shown = np.rot90(picture(0), rotation // 90)[:: -1 if vflip else 1, :: -1 if hflip else 1]
    image = next(open_footage(tmp_path / "a.mp4").frames()).image
    assert np.array_equal(image[..., 0] > 150, shown[..., 0] > 150) and (shown[..., 0] > 150).any()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_wide_pixels_are_made_square(tmp_path, name):
    footage = open_footage(write_video(tmp_path / name, TIMES[:9], options={"x264-params": "sar=3/2"}))
    image = next(footage.frames()).image
    assert image.shape[1::-1] == (footage.width, footage.height) == (96, 48)
    assert (image[2, :, 0] > 150).sum() == pytest.approx(1.5 * (picture(0)[2, :, 0] > 150).sum(), abs=1)


@pytest.mark.parametrize(
    ("name", "video", "audio"),
    [
        ("a.mp4", "libx264", "aac"),
        ("a.mkv", "libx264", "aac"),
        ("a.ts", "libx264", "aac"),
        ("a.flv", "libx264", "aac"),
        ("a.avi", "mpeg4", "pcm_s16le"),
        ("a.wmv", "wmv2", "wmav2"),
    ],
)
def test_sound_that_outlasts_the_picture_is_no_damage_but_a_cut_is(tmp_path, name, video, audio):
    with av.open(str(path := tmp_path / name), "w") as container:
        pictures = container.add_stream(video, 10, width=64, height=64)
        sound = container.add_stream(audio, 22050, layout="mono", bit_rate=32000)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 7 * 22050), np.int16), "s16", "mono")
        silence.sample_rate = 22050
        silence.time_base = Fraction(1, 22050)
        silence.pts = 0
        packets = [*sound.encode(silence), *sound.encode()]
        for image in (*NOISE, None):
            packets += pictures.encode(image if image is None else av.VideoFrame.from_ndarray(image, "rgb24"))
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    assert len(list(open_footage(path).frames())) == 40
    if path.suffix in (".mp4", ".mkv", ".avi"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
        with pytest.raises(ArmsightError, match="cut off"):
            list(open_footage(path).frames())
