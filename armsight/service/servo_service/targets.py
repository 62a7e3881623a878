"""The part of the servo's service that finds a target and plans a reach."""

import asyncio
from concurrent.futures import Future
from functools import lru_cache
from threading import Thread

import grpc
import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.cell import Cell
from armsight.geometry.transforms import invert
from armsight.service.errors import Refusal
from armsight.service.limits import MAX_IMAGE_PIXELS
from armsight.service.messages.camera import decode_camera
from armsight.service.messages.geometry import decode_vector, encode_pose
from armsight.service.messages.images import decode_file
from armsight.service.server.interceptor import Context
from armsight.service.server.quota import Quota
from armsight.service.stubs import servo_targets_pb2 as pb
from armsight.servo.reach.planner import NoPlan, ReachPlanner
from armsight.servo.reach.workspaces import cell_workspace, paper_workspace
from armsight.servo.targets.depth import in_metres
from armsight.servo.targets.finder import TargetFinder
from armsight.servo.targets.locating import locate
from armsight.values import Array

MAX_WAITING_SEARCHES = 16
SEARCHES_AT_ONCE = 2
"""A search of a large image takes half a gigabyte."""
REFERENCES_KEPT = 4
"""How many reference images keep their keypoints, so that a repeated search need not find them again."""
LEARNING_WAIT_S = 20.0
"""Less than a client's usual deadline."""


class TargetHandlers:
    """The handlers of LocateTarget and PlanReach, which `ServoService` inherits.

    Args:
        planner: The learned reach. Without one, the first PlanReach learns it.
        cell: The cell to learn it for.
        built_in: Without a cell, learn it for the paper's workspace. Otherwise PlanReach is then refused.
    """

    def __init__(self, planner: ReachPlanner | None = None, cell: Cell | None = None, built_in: bool = True) -> None:
        self._reach_cell = cell
        self._may_be_built_in = built_in
        self._planner: Future[ReachPlanner] = Future()
        if planner is not None:
            self._planner.set_result(planner)
        self._finder = lru_cache(REFERENCES_KEPT)(lambda data, detector: TargetFinder(decode_file(data), detector))
        self._waiting_searches = Quota(MAX_WAITING_SEARCHES, "LocateTarget calls")
        self._searching = asyncio.Semaphore(SEARCHES_AT_ONCE)

    async def LocateTarget(self, request: pb.LocateTargetRequest, context: Context) -> pb.LocateTargetResponse:
        """Find a flat target in an image, from one reference image."""
        with self._waiting_searches.place():
            await self._searching.acquire()
            search = asyncio.ensure_future(asyncio.to_thread(self._locate, request))
            search.add_done_callback(lambda _: self._searching.release())  # A cancelled call's thread runs on.
            return await asyncio.shield(search)

    async def PlanReach(self, request: pb.PlanReachRequest, context: Context) -> pb.PlanReachResponse:
        """Give joint waypoints to a point, or say that the reach is still being learned."""
        if not (self._planner.running() or self._planner.done()):
            self._planner.set_running_or_notify_cancel()
            Thread(target=self._learn, name="reach", daemon=True).start()
        try:
            planner = await asyncio.wait_for(asyncio.wrap_future(self._planner), LEARNING_WAIT_S)
        except TimeoutError:
            return pb.PlanReachResponse(learning=True, reason="the server is still learning to reach; ask again")
        return await asyncio.to_thread(_plan, planner, request)

    def _learn(self) -> None:
        try:
            from armsight.servo.reach.practice import learned_planner

            cell = self._reach_cell
            if cell is None and not self._may_be_built_in:
                raise ArmsightError(
                    "PlanReach needs to know the arm. Start the server with `armsight serve --cell FILE`."
                )
            self._planner.set_result(learned_planner(paper_workspace() if cell is None else cell_workspace(cell)))
        except ArmsightError as error:
            remedy = "Or use `armsight serve --reach MEMORY`, with a memory from `armsight learn-reach`."
            self._planner.set_exception(Refusal(grpc.StatusCode.FAILED_PRECONDITION, f"{error} {remedy}"))
        except Exception as error:
            self._planner.set_exception(error)

    def _locate(self, request: pb.LocateTargetRequest) -> pb.LocateTargetResponse:
        if not (request.reference_image and request.image):
            raise ArmsightError("LocateTarget needs reference_image and image, each a JPEG or PNG file.")
        size = (request.target_width, request.target_height)
        location = locate(
            self._finder(request.reference_image, request.detector or "sift"),
            decode_file(request.image),
            decode_camera(request.camera) if request.HasField("camera") else None,
            depth=_decode_depth(request.depth) if request.HasField("depth") else None,
            depth_camera=decode_camera(request.depth.camera) if request.depth.HasField("camera") else None,
            size=size if any(size) else None,
        )
        sighting = location.sighting
        if sighting is None:
            return pb.LocateTargetResponse(reason=location.reason)
        reply = pb.LocateTargetResponse(
            found=True,
            reason=location.reason,
            corners_px=sighting.corners_px.ravel().tolist(),
            centre_px=sighting.centre_px.tolist(),
            deviation_px=sighting.deviation_px,
            matches=sighting.matches,
            agreement=sighting.agreement,
        )
        placement = location.placement
        if placement:
            reply.camera_from_target.CopyFrom(encode_pose(placement.camera_from_target))
            pose = placement.camera.camera_from_base
            if pose is not None:
                reply.base_from_target.CopyFrom(encode_pose(invert(pose) @ placement.camera_from_target))
        return reply


def _decode_depth(depth: pb.DepthImage) -> Array:
    count = depth.width_px * depth.height_px
    if not 0 < count <= MAX_IMAGE_PIXELS or len(depth.pixels) not in (2 * count, 4 * count):
        raise ArmsightError(
            f"The depth image is {depth.width_px} x {depth.height_px} with {len(depth.pixels)} bytes. "
            "Send at most 4096 x 2160 pixels of 2 or 4 bytes each, without padding."
        )
    values = np.frombuffer(depth.pixels, "<u2" if len(depth.pixels) == 2 * count else "<f4")
    return in_metres(values.reshape(depth.height_px, depth.width_px), depth.unit or None)


def _plan(planner: ReachPlanner, request: pb.PlanReachRequest) -> pb.PlanReachResponse:
    space = planner.workspace
    names = space.arm.joint_names
    if not request.HasField("target"):
        raise ArmsightError("PlanReach needs a target: a point in the base frame, in metres.")
    missing = [names[joint] for joint in space.arm.chain_joints if names[joint] not in request.start]
    if request.start and missing:
        raise ArmsightError(f"The start lacks {', '.join(missing)}. This server plans for the arm {space.arm.name}.")
    start = [request.start.get(name, home) for name, home in zip(names, space.home, strict=True)]
    plan = planner.plan(decode_vector(request.target) + np.array([0, 0, request.standoff]), start)
    if isinstance(plan, NoPlan):
        return pb.PlanReachResponse(reason=plan.reason, arm=space.arm.name)
    waypoints = [pb.Waypoint(positions=positions) for positions in plan.waypoints.tolist()]
    return pb.PlanReachResponse(
        planned=True, joint_names=names, waypoints=waypoints, error=plan.error, arm=space.arm.name
    )
