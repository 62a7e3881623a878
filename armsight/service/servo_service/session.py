"""One `Servo` stream: its controller, and its messages in and out."""

import time
from collections.abc import Sequence
from typing import Any

import grpc
import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.cell import Cell, chain_of
from armsight.service.errors import Refusal
from armsight.service.messages.camera import decode_camera
from armsight.service.messages.clock import seconds
from armsight.service.messages.geometry import decode_vector, encode_vector
from armsight.service.messages.guidance import encode_state
from armsight.service.servo_setup import ServoSetup
from armsight.service.stubs import servo_pb2 as pb
from armsight.servo.catalogue import CALIBRATED, DEFAULT_PARTICLES, check_name, make_controller
from armsight.servo.controllers.fixed_camera import FixedCameraLaw
from armsight.servo.features import MAX_FEATURES
from armsight.servo.neural import NeuralMap
from armsight.servo.station_view import StationView
from armsight.servo.task import DEFAULT_JOINT_SPEED, DEFAULT_TWIST_LIMITS, MAX_JOINTS, Task
from armsight.values import Array


class ServoSession:
    """The controller that a stream's first request asks for, and its state from step to step."""

    def __init__(self, start: pb.ServoStart, setup: ServoSetup, station: StationView | None = None) -> None:
        name = start.controller or "ibvs"
        _check_start(start, name)
        network = setup.neural if name == "neural" else None
        self._cell = _choose_cell(start, setup, network)
        station = _choose_station(start, station)
        if station:
            self._joint_names = chain_of(station.scene.arm).joint_names
        elif self._cell:
            self._joint_names = tuple(self._cell.arm.joint_names)
        elif network:
            self._joint_names = tuple(network.joint_names)
        else:
            self._joint_names = tuple(start.joint_names)
        if len(set(self._joint_names)) < len(self._joint_names):
            raise ArmsightError("joint_names has a name twice. Name each joint once.")
        task = _task(start, self._cell, station, network, self._joint_names)
        particles = start.particles or DEFAULT_PARTICLES
        self._controller = make_controller(name, task, network=network, particles=particles, seed=start.seed)
        self._stamped: bool | None = None

    def step(self, request: pb.ServoRequest) -> pb.ServoResponse:
        """Answer one request with a velocity."""
        stamped = request.HasField("time")
        if self._stamped not in (None, stamped):
            raise ArmsightError("Give a time in every request of a stream, or in none.")
        self._stamped = stamped
        joints = self._joints(request)
        if request.goal_px:
            if not isinstance(self._controller, FixedCameraLaw):
                raise ArmsightError("Only ibvs and pbvs with a fixed camera take a new goal_px. Open another stream.")
            self._controller.move_goal(pixels(request.goal_px))
        now = seconds(request.time) if stamped else time.monotonic()
        command = self._controller.step(pixels(request.features_px), now, joints, pixels(request.fixed_features_px))
        reply = pb.ServoResponse(
            state=encode_state(command.state),
            reason=command.reason,
            error_px=command.error_px,
            lyapunov_px2=command.lyapunov_px2,
            mode=command.mode,
            cell=self._cell.name if self._cell else "",
        )
        if self._joint_names:
            reply.joint_velocities.update(zip(self._joint_names, command.velocity.tolist(), strict=True))
        else:
            linear, angular = map(encode_vector, command.velocity.reshape(2, 3))
            twist = reply.target_velocity if self._controller.task.fixed_camera else reply.camera_velocity
            twist.CopyFrom(pb.Twist(linear=linear, angular=angular))
        return reply

    def _joints(self, request: pb.ServoRequest) -> list[float] | None:
        if not (request.joints and self._joint_names):
            return None
        missing = [name for name in self._joint_names if name not in request.joints]
        if missing:
            raise ArmsightError(f"The joints lack {', '.join(missing)}. Is this the server's cell? See GetCell.")
        return [request.joints[name] for name in self._joint_names]


def pixels(flat: Sequence[float]) -> Array:
    """Read a list of x, y, x, y, ... as points of shape (n, 2)."""
    if len(flat) % 2 or len(flat) > 2 * MAX_FEATURES:
        raise ArmsightError(
            f"{len(flat)} numbers came as pixels. Give x and y for each of up to {MAX_FEATURES} points."
        )
    return np.array(flat, float).reshape(-1, 2)


def _check_start(start: pb.ServoStart, name: str) -> None:
    """Refuse settings that are too large, or that do not go with the controller."""
    check_name(name)
    if max(len(start.joint_names), len(start.max_speeds)) > MAX_JOINTS or len(start.target_points) > MAX_FEATURES:
        raise ArmsightError(f"A stream may have up to {MAX_JOINTS} joints and {MAX_FEATURES} features.")
    has_camera = start.HasField("camera") or start.fixed_camera
    if (has_camera or start.depth or start.target_points) and not (has_camera and name in ("ibvs", "pbvs")):
        raise ArmsightError(
            "camera, fixed_camera, depth and target_points are for ibvs and pbvs, and the last two need camera."
        )
    if start.camera_name and (start.HasField("camera") or not start.fixed_camera):
        raise ArmsightError("camera_name is for a station's camera. Give it with fixed_camera, and without camera.")
    if start.joint_names and name in (*CALIBRATED, "neural"):
        raise ArmsightError(f"joint_names is for the uncalibrated controllers. Leave it out for {name}.")


def _choose_cell(start: pb.ServoStart, setup: ServoSetup, network: NeuralMap | None) -> Cell | None:
    """Return the server's cell, unless the stream has a camera or a robot of its own. A network can do without."""
    if start.HasField("camera") or start.fixed_camera or start.joint_names:
        return None
    return setup.cell if network else setup.need_cell()


def _choose_station(start: pb.ServoStart, station: StationView | None) -> StationView | None:
    """Return the server's station, if the stream asks for a fixed camera and brings none."""
    if start.HasField("camera") or not start.fixed_camera:
        return None
    if station is None:
        message = "A fixed camera needs a calibration. Give camera, or use `armsight serve --station STATION`."
        raise Refusal(grpc.StatusCode.FAILED_PRECONDITION, message)
    return station


def _task(
    start: pb.ServoStart,
    cell: Cell | None,
    station: StationView | None,
    network: NeuralMap | None,
    joint_names: tuple[str, ...],
) -> Task:
    goal = _goal(start, cell, network)
    numbers = ("gain", "tolerance_px", "depth", "reach")
    settings: dict[str, Any] = {key: getattr(start, key) for key in numbers if getattr(start, key)}
    settings |= _limits(start, cell, len(joint_names))
    settings["joint_names"] = joint_names
    if start.width_px or start.height_px:
        settings["picture_px"] = (start.width_px, start.height_px)
    if cell is not None:
        return Task.in_cell(cell, goal, **settings)
    if start.HasField("camera"):
        settings["camera"] = decode_camera(start.camera)
    if start.target_points:
        settings["target_points"] = np.array([decode_vector(point) for point in start.target_points])
    if station is not None:
        return Task.at_station(station, goal, settings.pop("target_points", None), start.camera_name, **settings)
    return Task(goal, fixed_camera=start.fixed_camera, **settings)


def _goal(start: pb.ServoStart, cell: Cell | None, network: NeuralMap | None) -> Array:
    """Choose the stream's own goal, or else the network's, or else the cell's. A shown one beats a computed one."""
    if start.goal_px:
        return pixels(start.goal_px)
    if network and not (network.goal_caveat and cell and cell.shown_px is not None):
        return network.goal_px
    return cell.goal_px if cell else pixels(())


def _limits(start: pb.ServoStart, cell: Cell | None, joints: int) -> dict[str, Array]:
    """Return the task's limits. A stream may only tighten a cell's."""
    speeds = cell.max_speeds if cell else np.array([DEFAULT_JOINT_SPEED] * joints or DEFAULT_TWIST_LIMITS)
    limits = {"max_speeds": speeds}
    for key in ("max_speeds", "max_accelerations", "lower_limits", "upper_limits"):
        count = len(getattr(start, key))
        if count not in (0, len(speeds)):
            raise ArmsightError(f"{key} has {count} entries. Give {len(speeds)}, or none.")
    for key in ("max_speeds", "max_accelerations"):
        if getattr(start, key):
            limits[key] = np.minimum(getattr(start, key), getattr(cell, key) if cell else np.inf)
    if len(start.lower_limits) != len(start.upper_limits):
        raise ArmsightError("Give both lower_limits and upper_limits, or neither.")
    if start.lower_limits:
        limits["joint_limits"] = np.column_stack([start.lower_limits, start.upper_limits])
    return limits
