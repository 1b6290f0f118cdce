"""Cambio in OpenSpiel. Importing this registers the game `cambio`."""

from cambio_env.errors import require_extra

require_extra("openspiel", "pyspiel")

from cambio_env.envs.openspiel.game import CambioGame, CambioState  # noqa: E402
from cambio_env.envs.openspiel.policy import OpenSpielPolicy  # noqa: E402
from cambio_env.envs.openspiel.tree import Tree  # noqa: E402

__all__ = ["CambioGame", "CambioState", "OpenSpielPolicy", "Tree"]
