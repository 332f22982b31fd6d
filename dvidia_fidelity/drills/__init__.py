"""Known failures, provoked on purpose, and the actions that guards have denied."""
