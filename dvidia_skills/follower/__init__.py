"""A robot that follows the actions of another program, such as LeRobot."""
