"""The twin on ROS. Importing these modules needs rclpy."""
