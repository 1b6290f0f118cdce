"""A move that is recommended, told whole. Places and `names` count clockwise from the mover."""

from collections.abc import Sequence

from cambio_env.agents.seated import SeatedPolicy
from cambio_env.engine.cards import kind_of_face, parse_card, rank_of_kind
from cambio_env.game import Game, Phase, View
from cambio_env.game.history import Position
from cambio_env.game.labels import named_slot
from cambio_env.game.narrate import place_words
from cambio_env.game.view import UNKNOWN
from cambio_env.play.web.odds import odds, offer
from cambio_env.play.web.scene import Message, place


def advice(rounds: Sequence[Game], policy: SeatedPolicy, names: Sequence[str]) -> Message:
    """The policy's likeliest move in the last round, in which seat 0 is to move."""
    chances = odds(rounds, policy, 0, names)
    return {"odds": chances} | whole_move(chances[0]["move"], rounds, policy, names)


def whole_move(move: str, rounds: Sequence[Game], policy: SeatedPolicy, names: Sequence[str]) -> Message:
    """An exchange or a blind switch names its cards one at a time, so it is followed to its last as `policy` plays.

    `caveat` is for a move that is not likely to do what its label says.
    """
    game, mover = rounds[-1].clone(), rounds[-1].current_player
    assert mover is not None
    while _only_names_a_card(move, game.view(mover)):
        game.play(move)  # which shows no card
        move = odds([*rounds[:-1], game], policy, mover, names)[0]["move"]
    view, last = game.view(mover), offer(move, game.phase, 0, names)
    verb, at = move.split()[0], named_slot(move, 0, len(names))
    told = last | {"places": [last["place"]] if last["place"] else [], "caveat": None}
    if at and verb == "snap":
        return told | {"caveat": _snap_caveat(view, at)}
    if at and verb == "switch":
        pair = [view.picked[0], at]
        first, second = (place_words(each, names, 0) for each in pair)
        return told | {"label": f"Switch {first} with {second}", "places": list(map(place, pair))}
    if at and verb == "swap" and view.picked:
        return told | _exchange(view, [*view.picked, at], names)
    return told


def _only_names_a_card(move: str, view: View) -> bool:
    if move.startswith("shed"):
        return view.phase != Phase.SHED
    return move.startswith("switch") and not view.picked


def _exchange(view: View, cards: Sequence[Position], names: Sequence[str]) -> Message:
    *others, last = cards
    first = place_words(others[0], names, 0).replace("slot", "slots")
    listed = ", ".join([first, *(str(slot) for _, slot in others[1:])])
    failure = _failure([view.hands[seat][slot] for seat, slot in cards])
    return {
        "label": f"Swap {listed} and {last[1]} together",
        "places": list(map(place, cards)),
        "caveat": failure and f"{failure}, but it is a way to see these cards. The others see them too.",
    }


def _snap_caveat(view: View, at: Position) -> str | None:
    failure = _failure([view.pile[-1], view.hands[at[0]][at[1]]])
    return failure and f"{failure}, but it is a way to see the card, at the cost of a forfeit."


def _failure(cards: Sequence[str | None]) -> str | None:
    """For a move that needs these cards to match, as the mover knows them."""
    ranks = {rank_of_kind(kind_of_face(parse_card(card))) for card in cards if card and card != UNKNOWN}
    if len(ranks) > 1:
        return "It will fail"
    return "It will probably fail" if UNKNOWN in cards else None
