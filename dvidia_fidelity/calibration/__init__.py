"""Fitting kinematics and the gripper to tables of measurements."""
