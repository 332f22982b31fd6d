"""A comparison that runs while the robot does."""
