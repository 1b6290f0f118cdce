"""Many games stepped in one compiled call."""

from cambio_env.batch.games import Games

__all__ = ["Games"]
