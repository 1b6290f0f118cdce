"""One game or many, stepped in compiled code."""

from cambio_env.batch.games import Games

__all__ = ["Games"]
