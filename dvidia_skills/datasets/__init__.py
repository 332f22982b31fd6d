"""Demonstrations as LeRobot datasets, with a sidecar for what that format leaves out."""
