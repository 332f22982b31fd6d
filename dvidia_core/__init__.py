"""What every other package builds on. Nothing here knows a particular robot."""
