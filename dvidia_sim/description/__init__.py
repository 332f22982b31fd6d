"""Reading a robot description (URDF, xacro or MJCF): its arms, their inertias and their shapes."""
