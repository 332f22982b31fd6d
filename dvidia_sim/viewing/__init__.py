"""Pictures of the twin: in MuJoCo's viewer, or in a file."""
