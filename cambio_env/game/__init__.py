"""The plain Python face of the engine."""

from cambio_env.game.game import Game
from cambio_env.game.history import Event
from cambio_env.game.view import Phase, View

__all__ = ["Event", "Game", "Phase", "View"]
