"""One position in few tokens, for a small model that is trained on it and needs no rules."""

from collections.abc import Iterator

from cambio_env.engine.rules import Rules, differences
from cambio_env.game.situation import Situation
from cambio_env.game.view import KIND_NAMES, UNKNOWN, Phase

_STANDARD = Rules()
_OF_A_MATCH = ("score_limit", "max_rounds", "reset_at_limit", "next_lead")
_POWERS = Phase.PEEK, Phase.SPY, Phase.BLIND, Phase.KING  # which the legal moves alone do not tell apart


def house(seen: Situation) -> str:
    """The game's name, and each rule that is not `standard` and bears on the margin."""
    ignored = ("tie_break", *(() if seen.is_match else _OF_A_MATCH))
    changed = [name for name in differences(seen.rules, _STANDARD) if name not in ignored]
    return " ".join(["Cambio", *(f"{name}={_setting(seen.rules, name)}" for name in changed)])


def _setting(rules: Rules, name: str) -> str:
    value, usual = getattr(rules, name), getattr(_STANDARD, name)
    if name not in ("values", "powers", "counts"):
        return str(value)
    return ",".join(f"{kind}:{value[kind]}" for kind in value if value[kind] != usual[kind])


def position(seen: Situation) -> list[str]:
    """A line for each hand, and one for the decision."""
    return [*(" ".join(_hand(seen, seat)) for seat in range(len(seen.names))), " ".join(_decision(seen))]


def _hand(seen: Situation, seat: int) -> Iterator[str]:
    """The highest card comes first, so that a model need not search for it. Others' unknown cards are left out."""
    hand = seen.hand(seat)
    yield f"P{seat}" if seat else "You"
    for slot in sorted(hand, key=lambda slot: -seen.points("slots.estimate", seat, slot)):
        if hand[slot] != UNKNOWN:
            yield f"{slot}:{_card(hand[slot], seen.rules)}"
        elif seat == 0:
            yield f"{slot}?"
    yield f"sum {seen.hand_estimate(seat)}"
    if seen.is_match:
        yield f"total {seen.view.totals[seat]}"
    if seen.view.caller == seat:
        yield "called"


def _decision(seen: Situation) -> Iterator[str]:
    view = seen.view
    if view.held is not None:
        yield f"held {_card(view.held, seen.rules)}"
    elif view.phase in _POWERS:
        yield view.phase
    elif view.pile:
        yield f"pile {_card(view.pile[-1], seen.rules)}"
    if "call" in seen.legal:
        estimates = list(map(seen.hand_estimate, range(len(seen.names))))
        yield f"lead {min(estimates[1:]) - estimates[0]} turn {view.turns // len(seen.names) + 1}"
    if view.phase == Phase.SNAP:
        matches = zip(*seen.summary["slots.matches_pile"].nonzero(), strict=True)
        yield from (f"match {seat}.{slot}" for seat, slot in matches)
    yield from (f"picked {seat}.{slot}" for seat, slot in view.picked)
    if seen.gap is not None:
        yield "gap {}.{}".format(*seen.gap)


def _card(card: str, rules: Rules) -> str:
    """Its value, and then its rank unless that is the same."""
    value, rank = str(rules.values[KIND_NAMES[card]]), "JK" if card == "JK" else card[:-1]
    if rank == value:
        return value
    return f"{value}({rank})" if rank.isdecimal() else f"{value}{rank}"
