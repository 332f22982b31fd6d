"""The virtual control box, which speaks the robot's network protocols."""
