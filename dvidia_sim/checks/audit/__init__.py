"""Checks that the compiled twin is what its profile says, for `dvidia audit`."""
