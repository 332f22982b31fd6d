"""Tasks for the arm, and what stands between a policy and the robot."""
