"""A small arm, its motion and pictures, and writers of each format that share no code with the readers."""

import json
import tempfile
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np

from armsight.geometry.urdf import load_arm

NAMES = ("waist", "shoulder", "elbow", "wrist", "finger")
EPOCH_NS = 1_700_000_000 * 10**9
_JOINTS = [
    ("waist", "revolute", "base", '<axis xyz="0 0 1"/><limit lower="-3" upper="3" velocity="2" effort="1"/>'),
    ("shoulder", "revolute", "waist", '<axis xyz="0 1 0"/><limit lower="-2" upper="2" velocity="2" effort="1"/>'),
    ("elbow", "revolute", "shoulder", '<axis xyz="0 1 0"/><limit lower="0" upper="2.5" velocity="2" effort="1"/>'),
    ("wrist", "continuous", "elbow", '<axis xyz="0 0 1"/>'),
    ("flange", "fixed", "wrist", ""),
    ("finger", "prismatic", "flange", '<axis xyz="0 1 0"/><limit lower="0" upper="0.04" velocity="1" effort="1"/>'),
    ("thumb", "prismatic", "flange", '<axis xyz="0 -1 0"/><limit lower="0" upper="0.04"/><mimic joint="finger"/>'),
]


def write_urdf(folder):
    shape = '<visual><geometry><box size="0.02 0.02 0.1"/></geometry></visual>'
    parts = [f'<link name="base_link">{shape}</link>']
    for name, kind, parent, rest in _JOINTS:
        parts.append(f'<link name="{name}_link">{shape}</link><joint name="{name}" type="{kind}">{rest}')
        parts.append(f'<parent link="{parent}_link"/><child link="{name}_link"/><origin xyz="0 0 0.2"/></joint>')
    (folder / "arm.urdf").write_text(f'<robot name="arm">{"".join(parts)}</robot>')
    return folder / "arm.urdf"


@cache
def arm():
    with tempfile.TemporaryDirectory() as folder:
        return load_arm(write_urdf(Path(folder)), "flange_link", "finger")


def motion(times):
    t = np.asarray(times, float)
    return np.stack([np.sin(t), 0.8 * np.cos(t), 1 + 0.5 * np.sin(2 * t), 0.3 * t, 0.02 + 0.02 * np.sin(t)], axis=-1)


def picture(index, size=(64, 48)):
    """Its grey level tells its index, and a red patch marks its top left corner."""
    image = np.full((size[1], size[0], 3), 20 + 6 * (index % 36), np.uint8)
    image[:16, :16] = (220, 30, 30)
    return image


def index_of(image):
    return round((image[-12:-4, -12:-4].mean() - 20) / 6)


def write_video(path, times, images=None, codec="libx264", layout="yuv420p", options=None, muxer=None, rotation=0):
    images = [picture(index) for index in range(len(times))] if images is None else images
    with av.open(str(path), "w", options=muxer or {}) as container:
        stream = container.add_stream(codec, Fraction(1 / np.median(np.diff(times))).limit_denominator(100), options)
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt, stream.thread_count = layout, 1
        tick = stream.codec_context.time_base = (
            1 / stream.codec_context.framerate if path.suffix == ".avi" else Fraction(1, 3000)
        )
        if rotation:
            stream.set_display_rotation(rotation)
        for time, image in zip(times, images, strict=True):
            frame = av.VideoFrame.from_ndarray(image, "rgb24" if image.ndim == 3 else "gray16le")
            frame.pts, frame.time_base = round(time / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_csv(path, header, *columns, separator=","):
    np.savetxt(path, np.column_stack(columns), "%.9f", separator, header=separator.join(header), comments="")
    return path


class Ros:
    """Builds messages, and writes them as a ROS 1 bag, a ROS 2 bag, or an MCAP file of either."""

    def __init__(self, container):
        from rosbags.typesys import Stores, get_typestore

        self.container, self.is_ros1, self.messages = container, container.startswith("ros1"), []
        self.store = get_typestore(Stores.ROS1_NOETIC if self.is_ros1 else Stores.ROS2_HUMBLE)

    def add(self, topic, kind, time, stamp_ns=None, **fields):
        types, received = self.store.types, EPOCH_NS + round(time * 1e9)
        stamp = types["builtin_interfaces/msg/Time"](*divmod(received if stamp_ns is None else stamp_ns, 10**9))
        header = types["std_msgs/msg/Header"](*[0] * self.is_ros1, stamp, "frame")
        message = types[kind := f"sensor_msgs/msg/{kind}"](header=header, **fields)
        data = (self.store.serialize_ros1 if self.is_ros1 else self.store.serialize_cdr)(message, kind)
        self.messages.append((received + 2_000_000 + 7_919_000 * len(self.messages) % 15_000_000, topic, kind, data))

    def joints(self, time, names, positions, topic="/joint_states", **rest):
        empty, positions = np.zeros(0), np.array(positions, float)
        self.add(topic, "JointState", time, name=list(names), position=positions, velocity=empty, effort=empty, **rest)

    def image(self, time, pixels, encoding="rgb8", topic="/camera/image_raw", padding=0, **rest):
        rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
        layout = {"height": pixels.shape[0], "width": pixels.shape[1], "step": rows.shape[1], "data": rows.ravel()}
        self.add(topic, "Image", time, encoding=encoding, is_bigendian=pixels.dtype.byteorder == ">", **layout, **rest)

    def compressed(self, time, rgb, topic="/camera/image_raw/compressed", form="rgb8; png compressed bgr8"):
        data = cv2.imencode(".png", rgb[..., ::-1])[1].ravel()
        self.add(topic, "CompressedImage", time, format=form, data=data)

    def camera_info(self, focal, topic="/camera/camera_info"):
        k = np.array([focal, 0, 31.5, 0, focal, 23.5, 0, 0, 1.0]) * bool(focal)
        p = np.array([40.0, 0, 30, 0, 0, 40, 22, 0, 0, 0, 1, 0])
        matrices = {"k": k, "d": np.array([-0.1, 0.02, 0, 0, 0]), "r": np.eye(3).ravel(), "p": p}
        matrices = {name.upper() if self.is_ros1 else name: values for name, values in matrices.items()}
        roi = self.store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
        fields = {"height": 48, "width": 64, "distortion_model": "plumb_bob", "binning_x": 0, "binning_y": 0}
        self.add(topic, "CameraInfo", 0, roi=roi, **fields, **matrices)

    def write(self, folder):
        from rosbags import rosbag1, rosbag2

        self.messages.sort(key=lambda message: message[0])
        if self.container.endswith("mcap"):
            return self._write_mcap(folder / "take.mcap")
        if self.is_ros1:
            writer = rosbag1.Writer(path := folder / "take.bag")
        else:
            plugin = rosbag2.StoragePlugin.SQLITE3 if self.container == "ros2-sqlite" else rosbag2.StoragePlugin.MCAP
            writer = rosbag2.Writer(path := folder / "take", version=8, storage_plugin=plugin)
        with writer:
            kinds = {topic: kind for _, topic, kind, _ in self.messages}
            connections = {t: writer.add_connection(t, kind, typestore=self.store) for t, kind in kinds.items()}
            for received, topic, _, data in self.messages:
                writer.write(connections[topic], received, data)
        return path

    def _write_mcap(self, path):
        from mcap.writer import Writer

        with path.open("wb") as file:
            writer, channels = Writer(file, chunk_size=50_000), {}
            writer.start(self.container[:4])
            for received, topic, kind, data in self.messages:
                if topic not in channels:
                    name = kind.replace("/msg/", "/") if self.is_ros1 else kind
                    definition = self.store.generate_msgdef(kind, ros_version=2 - self.is_ros1)[0].encode()
                    schema = writer.register_schema(name, f"{self.container[:4]}msg", definition)
                    channels[topic] = writer.register_channel(topic, "ros1" if self.is_ros1 else "cdr", schema)
                writer.add_message(channels[topic], received, bytes(data), received)
            writer.finish()
        return path


def write_lerobot(path, version, episodes, cameras=("front",), names=NAMES, fps=10, dtype="video", options=None):
    """`episodes` holds each one's joints and pictures."""
    import pyarrow as pa
    from pyarrow import parquet

    def made(name):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        return path / name

    keys, is_v3 = [f"observation.images.{camera}" for camera in cameras], version == "v3.0"
    place = "chunk-{chunk_index:03d}/file-{file_index:03d}" if is_v3 else "episode_{episode_index:06d}"
    info = {
        "codebase_version": version,
        "fps": fps,
        "chunks_size": 2,
        "data_path": f"data/{'' if is_v3 else 'chunk-{episode_chunk:03d}/'}{place}.parquet",
        "video_path": f"videos/{'' if is_v3 else 'chunk-{episode_chunk:03d}/'}{{video_key}}/{place}.mp4",
        "features": {"observation.state": {"dtype": "float32", "names": names}} | {k: {"dtype": dtype} for k in keys},
    }
    made("meta/info.json").write_text(json.dumps(info))
    index = [{"episode_index": number, "length": len(joints)} for number, (joints, _) in enumerate(episodes)]
    for group in [range(len(episodes))] if is_v3 else [[number] for number in range(len(episodes))]:
        slots = {"chunk_index": 0, "file_index": 0, "episode_index": group[0], "episode_chunk": group[0] // 2}
        rows, images = [], []
        for number in group:
            index[number] |= {
                f"{part}/{what}_index": 0
                for part in ("data", *(f"videos/{key}" for key in keys))
                for what in ("chunk", "file")
                if is_v3
            }
            for end, count in (("from", len(images)), ("to", len(images) + len(episodes[number][1]))):
                index[number] |= {f"videos/{key}/{end}_timestamp": count / fps for key in keys if is_v3}
            for frame, (joints, image) in enumerate(zip(*episodes[number], strict=True)):
                row = {
                    "episode_index": number,
                    "timestamp": np.float32(frame / fps),
                    "observation.state": joints.astype("f4"),
                }
                embedded = {"bytes": cv2.imencode(".png", image[..., ::-1])[1].tobytes()} if dtype == "image" else None
                rows.append(row | {key: embedded for key in keys if embedded})
                images.append(image)
        parquet.write_table(pa.Table.from_pylist(rows), made(info["data_path"].format(**slots)))
        for key in keys if dtype == "video" else ():
            file = made(info["video_path"].format(video_key=key, **slots))
            write_video(file, np.arange(len(images)) / fps, images, options=options or {"g": "7"})
    if is_v3:
        parquet.write_table(pa.Table.from_pylist(index), made("meta/episodes/chunk-000/file-000.parquet"))
    else:
        made("meta/episodes.jsonl").write_text("".join(json.dumps(row) + "\n" for row in index))
    return path
