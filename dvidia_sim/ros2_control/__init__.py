"""The twin as ros2_control hardware: the far end of the C++ plugin's socket."""
