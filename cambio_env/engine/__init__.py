"""The rules of Cambio, compiled over one fixed-size record."""
