"""How two sides differ in time and in space, before any difference of dynamics."""
