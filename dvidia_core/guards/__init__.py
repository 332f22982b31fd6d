"""Limits that are checked on the robot and on the twin alike."""
