"""The speed benchmark. docs/speed.md gives the method."""
