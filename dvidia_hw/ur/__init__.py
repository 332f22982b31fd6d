"""Universal Robots arms: their types, calibration, RTDE and logs."""
