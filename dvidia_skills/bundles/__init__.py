"""A gated policy, packed with its evidence."""
