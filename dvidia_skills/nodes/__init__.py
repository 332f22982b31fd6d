"""The ROS nodes that run policies."""
