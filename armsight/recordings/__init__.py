"""Read what users have recorded, in the forms in which they have it.

A *recording* is *footage* (timed pictures) with the *joint log* that belongs to it. `recording.load_recordings` finds
them (`episodes`), opens them, and puts each log on its footage's clock (`synchronise`). It is built on:

- `footage`: videos, folders of pictures, and the pictures in bags and data sets.
- `joint_log`: logs of any format, and what their names, units and clocks mean.
- `camera_file`: calibration files.
- `ros`, `lerobot` and `text`: the containers that those three read from.

`live` is for cameras and joint streams that are read as they happen.
"""
