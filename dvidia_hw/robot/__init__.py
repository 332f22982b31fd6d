"""The physical robot: its joints, published numbers, kinematics and ROS names."""
