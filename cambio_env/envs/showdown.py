"""What the info tells of a round that has just ended. It is all numbers, which any library can store."""

import sys
from typing import Any

from cambio_env.batch import Games
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NO_CARD, NOBODY


def showdown_in_arrays(games: Games) -> dict[str, Any]:
    """The showdown of the first game's last round, for Gymnasium, whose vector envs stack arrays."""
    shown = games.showdowns(0)
    return {"round_over": True, "hands": shown["hands"], "scores": shown["scores"], "caller": int(shown["caller"])}


def showdown_in_lists(games: Games) -> dict[str, Any]:
    """The same for PettingZoo, whose infos can then be compared with `==`."""
    return {"round_over": True} | {name: array.tolist() for name, array in games.showdowns(0).items()}


def declared_at_reset(setup: Setup) -> dict[str, Any]:
    """What a PettingZoo env adds to the infos of a reset. TorchRL fails on any key that it has not seen there."""
    if "torchrl" not in sys.modules:
        return {}
    hands = [[NO_CARD] * setup.rules.max_hand] * setup.num_players
    return {"round_over": False, "hands": hands, "scores": [0] * setup.num_players, "caller": NOBODY}
