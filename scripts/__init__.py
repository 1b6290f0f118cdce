"""Tools for developing the project. Run them from its root, as `python -m scripts.NAME`."""
