"""From evidence and thresholds to a decision on a release."""
