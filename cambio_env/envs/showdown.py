"""What the info tells of a round that has just ended. It is all numbers, which any library can store."""

import sys
from typing import Any

from cambio_env.batch import Games
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NO_CARD, NOBODY, Array


def showdown_in_arrays(games: Games) -> dict[str, Any]:
    """The showdown of the first game's last round, for Gymnasium, whose vector envs stack arrays."""
    hands, scores, caller = games.showdown.values()
    return {"round_over": True, "hands": hands[0].copy(), "scores": scores[0].copy(), "caller": caller.item(0)}


def showdown_in_lists(games: Games) -> dict[str, Any]:
    """The same for PettingZoo, whose infos can then be compared with `==`."""
    hands, scores, caller = games.showdown.values()
    return {"round_over": True, "hands": hands[0].tolist(), "scores": scores[0].tolist(), "caller": caller.item(0)}


def showdowns_of(games: Games) -> dict[str, Array]:
    """The same by game, in new arrays. They are zero for a game in which no round has just ended."""
    return {name: column.copy() for name, column in ({"round_over": games.round_over} | games.showdown).items()}


def declared_at_reset(setup: Setup) -> dict[str, Any]:
    """What a PettingZoo env adds to the infos of a reset. TorchRL fails on any key that it has not seen there."""
    if "torchrl" not in sys.modules:
        return {}
    hands = [[NO_CARD] * setup.rules.max_hand] * setup.num_players
    return {"round_over": False, "hands": hands, "scores": [0] * setup.num_players, "caller": NOBODY}
