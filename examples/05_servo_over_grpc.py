"""Hand off and servo through gRPC, with the simulated cell standing in for a robot and its cameras.

    python examples/05_servo_over_grpc.py [HOST:PORT]

With no address it starts a server of its own, as `armsight serve` with no options does.
"""

import sys
from contextlib import ExitStack

import numpy as np

from armsight import Client, servoing

cell = servoing.block_cell()
robot = servoing.far_starts(cell, 1, seed=0)[0].simulator(cell)  # The block is out of the hand camera's view.
names = cell.arm.joint_names

with ExitStack() as stack:
    if len(sys.argv) > 1:
        address = sys.argv[1]
    else:
        service = servoing.ServoService(servoing.ServoSetup())
        server = stack.enter_context(servoing.Server([service], servoing.Listener("127.0.0.1:0")))
        address = server.address
    servo = stack.enter_context(Client(address, timeout=120)).servo

    handoff = servo.predict_handoff(robot.fixed_features(), cell.arm.tool_pose(robot.joints))
    if handoff.refusal:
        sys.exit(handoff.refusal)
    robot.move_to(np.array([handoff.joints[name] for name in names]))
    print(f"{robot.time:.2f} s: handed off at {handoff.base_from_tool[:3, 3].round(3)} m")

    with servo.start("ibvs") as stream:
        for step in range(400):
            reply = stream.step(robot.features(), robot.time, dict(zip(names, robot.joints, strict=True)))
            if step % 10 == 0 or reply.state != "running":
                print(f"{robot.time:.2f} s: {reply.state}, {reply.error_px:.1f} px {reply.reason}")
            if reply.state != "running":
                break
            robot.move(np.array([reply.joint_velocities[name] for name in names]))

sys.exit(0 if reply.state == "converged" else f"The servo ended as {reply.state}.")
