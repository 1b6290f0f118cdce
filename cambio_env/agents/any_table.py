"""The range of rules in which a network for several tables can be trusted."""

from collections.abc import Sequence
from typing import Any, Self

from cambio_env.engine.setup import Setup
from cambio_env.settings import Settings

_NUMBERS = ("call_won_points", "call_lost_points", "hand_size", "opening_peek", "earliest_call")
_CHOICES = (
    *("take_discard", "blind_switch", "king_switch", "power_on_swap_out", "snap", "snap_sheds", "window_closes"),
    *("after_call", "call_when", "exchange", "scoring"),
)
_LONG_ROUND = 40  # turns each. Any later limit is as good as none


class TrainingRange(Settings):
    """Each field is judged alone. Those that the network is not told of are left out."""

    numbers: dict[str, list[int]]  # the lowest and the highest
    choices: dict[str, list[str]]

    @classmethod
    def of(cls, setups: Sequence[Setup]) -> Self:
        numbers, choices = map(_pooled, zip(*map(_fields, setups), strict=True))
        return cls(numbers={name: [min(met), max(met)] for name, met in numbers.items()}, choices=choices)

    def outside(self, setup: Setup) -> list[str]:
        """A phrase for each field that is out of range."""
        wanted, found = self.of([setup]), []
        for name, (low, high) in wanted.numbers.items():
            lowest, highest = min(met := self.numbers.get(name) or [low, high]), max(met)
            if low < lowest or high > highest:
                found.append(f"{name} {low if low < lowest else high} (it met {lowest} to {highest})")
        for name, values in wanted.choices.items():
            found += [f"{name} {value}" for value in values if value not in self.choices.get(name, values)]
        return found


def _fields(setup: Setup) -> tuple[dict[str, list[int]], dict[str, list[str]]]:
    rules = setup.rules
    dealt = [kind for kind, count in rules.counts.items() if count]
    numbers = {name: [getattr(rules, name)] for name in _NUMBERS} | {
        "max_turns": [min(rules.max_turns, _LONG_ROUND)],
        "kamikaze_points": [rules.kamikaze_points or 0],
        "values": [rules.values[kind] for kind in dealt],
        "cards in the deck": [rules.num_cards],
    }
    choices = {name: [str(getattr(rules, name)).lower()] for name in _CHOICES}
    return numbers, choices | {
        "powers": [rules.powers[kind] for kind in dealt],
        "num_players": [str(setup.num_players)],
    }


def _pooled(tables: Sequence[dict[str, list[Any]]]) -> dict[str, list[Any]]:
    return {name: sorted({value for table in tables for value in table[name]}) for name in tables[0]}
