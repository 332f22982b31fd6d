"""The numbers that define one twin, and the YAML files that hold them."""
