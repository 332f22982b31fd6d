"""How good a twin is, the likely causes of its errors, and what to run next."""
