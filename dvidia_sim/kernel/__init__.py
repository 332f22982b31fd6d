"""The compiled step loop. docs/model.md gives its equations and notation."""
