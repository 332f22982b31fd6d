"""A policy, packed with what it needs and with the evidence for it."""
