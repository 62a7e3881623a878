import pickle
import subprocess
import sys
import threading

import av
import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from armsight.errors import ArmsightError
from armsight.recordings.footage import open_footage
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.recordings.options import ReadOptions
from tests.recordings.samples import index_of, picture, write_video

TIMES = np.arange(30) / 10


def noise(count=40):
    return list(np.random.default_rng(0).integers(0, 255, (count, 48, 64, 3), np.uint8))


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.ts", "libx264", "yuv420p"),
        ("a.avi", "libx264", "yuv420p"),
        ("a.MOV", "libx265", "yuv420p10le"),
        ("a.mkv", "libsvtav1", "yuv420p"),
        ("a.avi", "mjpeg", "yuvj422p"),
    ],
)
def test_every_codec_gives_the_same_frames_and_times(tmp_path, name, codec, layout):
    images = [picture(index, (64, 64)) for index in range(30)]
    footage = open_footage(write_video(tmp_path / name, TIMES, images, codec, layout))
    for frames in (list(footage.frames()), list(pickle.loads(pickle.dumps(footage)).frames())):
        assert_allclose([time for time, _ in frames], TIMES, atol=1e-3)
        assert [index_of(image) for _, image in frames] == list(range(30))
    assert_allclose(frames[0].image[4, 4], (220, 30, 30), atol=8)
    assert (footage.width, footage.height, footage.count, footage.is_stills) == (64, 64, 30, False)
    assert footage.duration == pytest.approx(2.9, abs=0.01)
    assert [index_of(image) for _, image in footage.frames(start=1.75, min_interval=0.3)] == [18, 21, 24, 27]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_rate_keeps_true_times_from_the_first_frame(tmp_path, name):
    times = np.array([0, 0.03, 0.07, 0.1, 0.6, 0.63, 0.66, 2.0, 2.03])
    assert_allclose(open_footage(write_video(tmp_path / name, times + 5)).times(), times, atol=1e-3)


@pytest.mark.parametrize(("rotation", "corner"), [(-90, (0, -1)), (90, (-1, 0)), (180, (-1, -1))])
def test_a_phone_rotation_tag_turns_the_picture_upright(tmp_path, rotation, corner):
    footage = open_footage(path := write_video(tmp_path / "a.mp4", TIMES[:3], rotation=rotation))
    image = next(footage.frames()).image
    assert image.shape[1::-1] == (footage.width, footage.height) == ((64, 48) if rotation == 180 else (48, 64))
    assert image[corner][0] > 200 and image.flags.c_contiguous
    assert_allclose(image, cv2.VideoCapture(str(path)).read()[1][..., ::-1], atol=10)


def test_colours_follow_the_tag_of_the_video(tmp_path):
    with av.open(str(path := tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 10, {"crf": "0", "colorspace": "bt709", "color_range": "tv"})
        stream.width, stream.height, stream.pix_fmt = 64, 48, "yuv444p"
        pure_red_in_bt709 = np.ones((3, 48, 64), np.uint8) * np.uint8([63, 102, 240])[:, None, None]
        container.mux(stream.encode(av.VideoFrame.from_ndarray(pure_red_in_bt709, "yuv444p")))
        container.mux(stream.encode())
    assert_allclose(next(open_footage(path).frames()).image[9, 9], (255, 0, 0), atol=3)


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_grey_pictures_use_the_whole_8_bit_range(tmp_path, bits):
    ramp = np.tile(np.arange(0, 256, 4, dtype=np.uint16), (48, 1))
    images = [ramp << (bits - 8), ramp // 8 << (bits - 8)]
    for index, image in enumerate(images):
        cv2.imwrite(str(tmp_path / f"{index}.png"), image)
    for path in (tmp_path, write_video(tmp_path / "a.mkv", TIMES[:2], images, "ffv1", "gray16le")):
        bright, dark = (image for _, image in open_footage(path).frames())
        assert np.array_equal(bright, np.dstack([ramp] * 3)) and np.array_equal(dark[..., 0], ramp // 8)


def test_4k_is_read(tmp_path):
    images = [picture(index, (3840, 2160)) for index in range(2)]
    path = write_video(tmp_path / "a.mp4", TIMES[:2], images, options={"preset": "ultrafast"})
    assert [(image.shape, index_of(image)) for _, image in open_footage(path).frames()] == [
        ((2160, 3840, 3), i) for i in (0, 1)
    ]


@pytest.mark.parametrize(
    "names",
    [("f2.png", "F9.JPG", "f10.jpeg", "f100.tif"), ("1700000000.05.png", "1700000000.25.png", "1700000000.5.png")],
)
def test_a_folder_is_read_in_natural_order(tmp_path, names):
    for index, name in enumerate(names):
        Image.fromarray(picture(index)).save(tmp_path / name)
    (tmp_path / "._f1.png").write_text("a resource fork")
    (tmp_path / "notes.txt").write_text("notes")
    footage = open_footage(tmp_path)
    assert [(time, index_of(image)) for time, image in footage.frames()] == [(i, i) for i in range(len(names))]
    timed = open_footage(tmp_path, ReadOptions(fps=20))
    assert footage.is_stills and not timed.is_stills and timed.times()[2] == 0.1


def test_a_photograph_is_turned_as_its_exif_tag_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(picture(0)).save(tmp_path / "a.jpg", exif=exif)
    image = next(open_footage(tmp_path / "a.jpg").frames()).image
    assert image.shape == (64, 48, 3) and image[2, -2, 0] > 200


@pytest.mark.parametrize("kind", ["jpg", "png"])
def test_a_cut_or_odd_picture_is_named(tmp_path, kind):
    for index, image in enumerate(noise(2)):
        cv2.imwrite(str(path := tmp_path / f"{index}.{kind}"), image)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ArmsightError, match=rf"1\.{kind} is damaged"):
        list(open_footage(tmp_path).frames())
    cv2.imwrite(str(path), picture(0, (32, 32)))
    with pytest.raises(ArmsightError, match=rf"1\.{kind} is 32x32, but 0\.{kind} is 64x48"):
        list(open_footage(tmp_path).frames())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", None, "does not exist"),
        ("a.mp4", b"", "is empty"),
        ("a.mp4", b"time,waist\n0,1\n" * 99, "not a video"),
        ("a.txt", b"some words\n" * 999, "no video|not a video"),
    ],
)
def test_what_is_no_video_is_refused(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ArmsightError, match=f"{name}.*({cause})"):
        open_footage(tmp_path / name)


def test_zero_frames_and_streams_without_times_are_refused(tmp_path):
    with pytest.raises(ArmsightError, match="holds no pictures"):
        open_footage(tmp_path)
    for name, codec, layout in (("a.h264", "libx264", "yuv420p"), ("a.mjpeg", "mjpeg", "yuvj420p")):
        with pytest.raises(ArmsightError, match="no timestamps"):
            open_footage(write_video(tmp_path / name, TIMES, codec=codec, layout=layout))


@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
@pytest.mark.parametrize(
    ("name", "muxer"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})]
)
def test_a_cut_video_is_never_read_as_a_short_one(tmp_path, name, muxer, share):
    data = write_video(path := tmp_path / name, np.arange(40) / 10, noise(), muxer=muxer).read_bytes()
    path.write_bytes(data[: int(share * len(data))])
    with pytest.raises(ArmsightError, match=r"cut off|no frames"):
        list(open_footage(path).frames())


def test_an_mp4_cut_between_two_frames_is_refused_when_it_is_opened(tmp_path):
    path = write_video(tmp_path / "a.mp4", np.arange(40) / 10, noise(), muxer={"movflags": "faststart"})
    with av.open(str(path)) as container:
        last = max(packet.pos or 0 for packet in container.demux())
    path.write_bytes(path.read_bytes()[:last])
    with pytest.raises(ArmsightError, match="cut off"):
        open_footage(path)


def test_a_video_trimmed_without_encoding_is_whole(tmp_path):
    """Its edit list hides the frames before the cut."""
    with av.open(str(write_video(tmp_path / "a.mp4", TIMES))) as whole, av.open(str(tmp_path / "b.mp4"), "w") as cut:
        stream = cut.add_stream_from_template(whole.streams.video[0])
        for packet in (packet for packet in whole.demux() if packet.size):
            second = round(1 / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - second, packet.dts - second, stream
            cut.mux(packet)
    footage = open_footage(tmp_path / "b.mp4")
    assert [index_of(image) for _, image in footage.frames()] == list(range(10, 30)) and footage.count == 20


def test_frames_that_are_left_unread_leave_no_thread(tmp_path):
    frames = open_footage(write_video(tmp_path / "a.mp4", TIMES)).frames()
    before = set(threading.enumerate())
    next(frames)
    assert set(threading.enumerate()) > before
    frames.close()
    assert set(threading.enumerate()) <= before


def test_reading_a_video_imports_no_other_format_and_exits_with_frames_unread(tmp_path):
    code = (
        "import sys, armsight.recordings.recording; from armsight.recordings.footage import open_footage;"
        "frames = open_footage(sys.argv[1]).frames(); next(frames);"
        "print({'pyarrow', 'rosbags', 'mcap', 'pandas', 'torch'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code, write_video(tmp_path / "a.mp4", TIMES)], capture_output=True)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, b"set()", b"")


@pytest.mark.parametrize("size", [(64, 48), (65, 47)])
def test_the_writer_keeps_size_colours_and_times(tmp_path, size):
    times = [0, 0.04, 0.5, 0.51]
    with VideoWriter(tmp_path / "new" / "a.mp4", *size, 30) as writer:
        for index, time in enumerate(times):
            writer.write(picture(index, size), time)
    with av.open(str(writer.path)) as container:
        assert container.streams.video[0].codec_context.name == "h264"
    frames = list(open_footage(writer.path).frames())
    assert [time for time, _ in frames] == times and [index_of(image) for _, image in frames] == [0, 1, 2, 3]
    assert frames[0].image.shape[1::-1] == size
    assert_allclose(frames[0].image[4, 4], (220, 30, 30), atol=4)


@pytest.mark.parametrize("frames", [[], [picture(0), picture(0, (8, 8))]])
def test_a_failed_writer_leaves_the_old_file(tmp_path, frames):
    (path := tmp_path / "a.mp4").write_text("old")
    with pytest.raises(ArmsightError), VideoWriter(path, 64, 48, 30) as writer:
        for image in frames:
            writer.write(image)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
