"""ROS 1 bags, ROS 2 bags and MCAP files: their topics, messages and clocks. ROS itself is not needed."""
