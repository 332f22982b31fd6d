"""The ROS side of traces. Importing these modules needs rclpy."""
