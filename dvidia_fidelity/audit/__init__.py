"""What can be checked of a twin with no robot: structure, numerics and speed."""
