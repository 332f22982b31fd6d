"""The drivers' topics and messages, converted to and from traces. It needs no ROS."""
