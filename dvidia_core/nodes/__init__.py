"""What ROS nodes share, whatever their robot."""
