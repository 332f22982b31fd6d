"""Estimators that take chunks of samples, from a file or live."""
