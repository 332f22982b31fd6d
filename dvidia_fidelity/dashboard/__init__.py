"""The page that shows a robot beside its twin, live or from a recording."""
