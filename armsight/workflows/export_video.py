"""Export a run as a video of the reconstruction beside the cameras. It needs no display and no OpenGL."""

from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from armsight.recordings.footage.video_writer import VideoWriter
from armsight.storage import check_output
from armsight.values import Progress, no_progress
from armsight.visualization.feeds.frame_cache import FrameCache
from armsight.visualization.feeds.replay import Replay
from armsight.visualization.palette import ALARM_RED
from armsight.visualization.render.camera_strip import CameraStrip
from armsight.visualization.render.overlay import draw_label
from armsight.visualization.render.scene_layout import VIEWS, SceneLayout
from armsight.visualization.render.scene_style import BACKDROP
from armsight.visualization.render.software_render import SoftwareRenderer

HEIGHTS = (480, 720)
"""The least and the greatest height of the video. Its sides are even, as H.264 needs."""


def export_video(replay: Replay, out: Path, progress: Progress = no_progress) -> None:
    """Write a frame for each of the run's, at its time. Without the recording, the snakes are drawn on a blank."""
    scene = replay.run.scene
    count = len(replay.times)
    check_output(out, replace=True, inputs=[footage.path for footage in replay.footages.values()])
    height = int(np.clip(scene.camera.height, *HEIGHTS)) // 2 * 2
    renderer = SoftwareRenderer(SceneLayout(scene, replay.frames), VIEWS[0], 2 * round(height * 2 / 3), height)
    strip = CameraStrip(scene, height, replay.colours)
    fps = (count - 1) / replay.duration if replay.duration else 1.0
    blank = np.full((1, 1, 3), BACKDROP, np.uint8) // 2
    with ExitStack() as stack:
        caches = {name: stack.enter_context(closing(FrameCache(one))) for name, one in replay.footages.items()}
        video = stack.enter_context(VideoWriter(out, renderer.width + strip.picture.shape[1], height, fps))
        for index, time in enumerate(replay.times):
            moment = replay.moment(index)
            left = renderer.draw(moment, ["forecast", "encoders"] if moment.alarms else ["forecast"])
            for line, fault in enumerate(moment.alarms):
                draw_label(left, "FAULT", fault.message, ALARM_RED, line=line)
            images = {name: caches[name].at(time) if caches else blank for name in moment.seen.cameras or ("",)}
            video.write(np.hstack([left, strip.draw(images, moment.seen)]), time)
            progress("Exporting", (index + 1) / count)
