"""The comparison on ROS. Importing these modules needs rclpy."""
