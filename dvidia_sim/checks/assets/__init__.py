"""Checks of URDF, xacro, MJCF and USD files, for `dvidia check`."""
