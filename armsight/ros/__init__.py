"""Armsight in ROS 2: its results as standard messages, and the node that connects a robot's topics to a server.

All of it belongs to the light client. The messages import no ROS, so the export to MCAP shares them.
"""
