"""The twin as a UR arm: the driver's interfaces and the control box's protocols."""
