"""Start Armsight's ROS 2 node, with its topics connected to a robot's. docs/ros.md describes the arguments.

ros2 launch client/armsight.launch.py images:=/camera/image_raw command:=trajectory
"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

PARAMETERS = {
    "address": (str, "Where `armsight serve` listens, as HOST:PORT."),
    "images": (str, "The image topic, or NAME=TOPIC for each of several cameras, with commas."),
    "base_frame": (str, "The arm's base in TF."),
    "command": (str, "What the controller takes: trajectory, position or velocity. With none, nothing moves."),
    "joints": (str, "The controller's joints in its order, with commas."),
    "max_tool_speed": (float, "In metres a second."),
    "tolerance": (float, "How near the tool must surely be to its goal, in metres."),
    "table_height": (float, "The table's height above the base's origin, in metres."),
    "use_sim_time": (lambda text: text.lower() == "true", "Take the time from /clock."),
}
"""Each one's type and description. One that is not given keeps the node's default."""
TOPICS = {
    "joint_states": "The robot's JointState topic.",
    "commands": "The controller's topic. The default is that of its usual name in ros2_control.",
}
USUAL_COMMAND_TOPICS = {
    "trajectory": "/joint_trajectory_controller/joint_trajectory",
    "position": "/forward_position_controller/commands",
    "velocity": "/forward_velocity_controller/commands",
}


def start_node(context):
    """Make the node from the arguments that were given."""
    given = {name: value for name, value in context.launch_configurations.items() if value}
    parameters = {name: read(given[name]) for name, (read, _) in PARAMETERS.items() if name in given}
    remappings = [("joint_states", given.get("joint_states", "joint_states"))]
    commands = given.get("commands", USUAL_COMMAND_TOPICS.get(given.get("command")))
    if commands:
        remappings.append(("~/commands", commands))
    settings = [parameters] if parameters else None
    return [Node(executable="armsight-ros", parameters=settings, remappings=remappings, output="screen")]


def generate_launch_description():
    """Declare the arguments, and start the node."""
    descriptions = {name: description for name, (_, description) in PARAMETERS.items()} | TOPICS
    arguments = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in descriptions.items()]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_node)])
