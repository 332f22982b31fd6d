"""What is unsure about a robot, and the robots that it might therefore be."""
