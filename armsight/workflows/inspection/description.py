"""What Armsight makes of a URDF or xacro file."""

from pathlib import Path

import numpy as np

from armsight.geometry.arm import Arm
from armsight.workflows.inspection.wording import Facts, Say, counted, joint_span, table


def inspect_description(path: Path, arm: Arm, say: Say) -> Facts:
    """Tell the joints, the links' sizes, the tool and the gripper of the arm that was loaded from `path`."""
    size = np.ptp(arm.vertices(np.zeros(len(arm.joints))), axis=0)
    link_sizes = {link.name: float(np.ptp(link.vertices, axis=0).max()) if len(link.faces) else 0 for link in arm.links}
    gripper = None if arm.gripper is None else arm.joint_names[arm.gripper]
    say(
        f"{path} describes the arm {arm.name!r}, with {counted(len(arm.chain_joints), 'joint')} from the base to the "
        f"tool.\nWith every joint at zero it measures {size[0]:.3f} x {size[1]:.3f} x {size[2]:.3f} m in x, y and z."
    )
    rows = [_row(arm, index, link_sizes) for index in range(len(arm.links))]
    say(table(("link", "longest side", "moved by", "limits"), rows))
    say(f"The tool is {arm.tool}, on the link {arm.links[arm.tool_link].name}. --tool chooses another.")
    if gripper is None:
        say("No gripper was found. If the arm has one, name its joint with --gripper.")
    else:
        say(f"The gripper's joint is {gripper}. --gripper chooses another.")
    return {
        "kind": "description",
        "name": arm.name,
        "joints": list(arm.joint_names),
        "tool": arm.tool,
        "gripper": gripper,
        "link_sizes_m": {name: round(side, 6) for name, side in link_sizes.items()},
        "size_m": size.round(6).tolist(),
    }


def _row(arm: Arm, index: int, link_sizes: dict[str, float]) -> tuple[str, str, str, str]:
    link = arm.links[index]
    side = f"{1000 * link_sizes[link.name]:,.0f} mm" if len(link.faces) else "no shape"
    if link.joint < 0:
        return link.name, side, "(the base)", ""
    joint = arm.joints[link.joint]
    return link.name, side, joint.name, joint_span(joint, joint.lower, joint.upper)
