"""How a policy plays: counts that add up over any number of games."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cambio_env.compiler.jit import kernel
from cambio_env.engine.moves import Verb
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NO_CARD, Array
from cambio_env.engine.zones import value_of

LAPS_KEPT = 20  # later turns count with the last of these
FIRST_TURN = 1.2  # a mean `call_turn` below this means that calls come at the first chance

_ENOUGH_ROUNDS = 30
_FEW_TURNS = 0.05  # a turn reached in less than this share of rounds is too rare to report
_CALLS_AT_ONCE = "it nearly always calls on its first turn. Train with more entropy, and with the per-card network."
_NEVER_CALLS = "it hardly ever calls. Train it for longer, or make each decision cost a little."
_SNAPS_WRONGLY = 'most of its snaps are wrong. Use snap_mask="remembered" or, with glimpses, the teaching aids.'
_TEXT_NOTES = {
    "prompts": "prompts: {:,}",
    "unusable_replies": "unusable replies: {:,}",
    "fallback_moves": "moves made by its fallback: {:,}",
    "skipped_snaps": "snap windows passed for it, where it knew of no match: {:,}",
    "unaided_prompts": "prompts without the memory aid: {:,}",
    "chat_prompts": "prompts in the chat style: {:,}",
    "short_prompts": "prompts in the short style: {:,}",
    "prompt_tokens": "tokens read: {:,}",
    "reply_tokens": "tokens written: {:,}",
    "uncounted_replies": "replies whose tokens the server did not count: {:,}",
    "reused_replies": "replies reused from its transcript: {:,}",
}


@dataclass
class Style:
    """`counts` holds the engine's tally, and the policy's own. The lists are by its own turn number, from its first."""

    counts: dict[str, int] = field(default_factory=dict)
    turns: list[int] = field(default_factory=lambda: [0] * LAPS_KEPT)
    hand_totals: list[int] = field(default_factory=lambda: [0] * LAPS_KEPT)  # summed over `turns`

    def plus(self, other: "Style") -> "Style":
        total = replace(self)
        total.count(other.counts)
        total.add_turns(np.array(other.turns), np.array(other.hand_totals))
        return total

    def count(self, counts: dict[str, int]) -> None:
        self.counts = {name: self.counts.get(name, 0) + counts.get(name, 0) for name in self.counts | counts}

    def add_turns(self, turns: Array, hand_totals: Array) -> None:
        """Count more turns, and the hands' totals as they began, both by turn number."""
        self.turns = (turns + self.turns).tolist()
        self.hand_totals = (hand_totals + self.hand_totals).tolist()


@kernel
def note_turns(states: Array, rows: Array, own_seats: Array, turns: Array, hand_totals: Array) -> None:
    """Count the movers in these games that are about to start a turn, with their hands' true totals.

    The counts are by turn number: in row 0 for the seat in `own_seats`, and in row 1 for the others.
    """
    for row in rows:
        state = states[row]
        if state.legal[Verb.DRAW.value]:
            whose = int(state.player != own_seats[row])
            lap = min(state.turns // state.rules.num_players, LAPS_KEPT - 1)
            turns[whose, lap] += 1
            for card in state.hands[state.player]:
                if card != NO_CARD:
                    hand_totals[whose, lap] += value_of(state, card)


def rates(counts: dict[str, int], num_players: int) -> dict[str, float | None]:
    """A tally as rates, for one seat in one round. A rate is None if what it is a share of never happened."""

    def ratio(part: str, whole: str, scale: float = 1) -> float | None:
        return counts[part] / counts[whole] * scale if counts.get(whole) else None

    return {
        "turns_per_round": ratio("turns", "rounds"),
        "capped_rounds": ratio("capped_rounds", "rounds"),
        "call_rate": ratio("calls", "rounds"),
        "call_success": ratio("calls_won", "calls"),
        "call_turn": ratio("turns_before_call", "calls", 1 / num_players),
        "right_snaps": ratio("right_snaps", "rounds"),
        "wrong_snaps": ratio("wrong_snaps", "rounds"),
        "exchanges": ratio("exchanges", "rounds"),
        "power_use": ratio("powers_used", "powers_offered"),
    }


def behaviour_tables(styles: dict[str, Style], num_players: int) -> dict[str, Any]:
    """Each policy's rates, and its mean hand by turn."""
    hands = [
        {"policy": name, "turn": lap + 1, "total": style.hand_totals[lap] / style.turns[lap]}
        for name, style in styles.items()
        for lap in range(LAPS_KEPT - 1)
        if style.turns[lap] > _FEW_TURNS * max(style.turns)
    ]
    habits = [{"policy": name} | rates(style.counts, num_players) for name, style in styles.items()]
    return {"behaviour": habits, "hands": hands}


def text_counts(style: Style) -> dict[str, int]:
    """What a text policy counted. Empty for any other."""
    return {name: style.counts[name] for name in _TEXT_NOTES if name in style.counts}


def text_notes(style: Style) -> list[str]:
    """How a text policy's result was obtained: one note, or none."""
    parts = [_TEXT_NOTES[name].format(count) for name, count in text_counts(style).items()]
    return ["; ".join(parts)] if parts else []


def symptoms(style: Style, setup: Setup) -> list[str]:
    """The usual signs that learning has gone wrong, each with its remedy."""
    if style.counts.get("rounds", 0) < _ENOUGH_ROUNDS or text_counts(style):
        return []
    rate = {name: value or 0.0 for name, value in rates(style.counts, setup.num_players).items()}
    found = {
        _CALLS_AT_ONCE: rate["call_rate"] > 0.5 and rate["call_turn"] < FIRST_TURN,
        _NEVER_CALLS: rate["call_rate"] < 0.01,
        _SNAPS_WRONGLY: rate["wrong_snaps"] > max(rate["right_snaps"], 0.25),
    }
    return [f"{text} See docs/troubleshooting.md" for text, applies in found.items() if applies]
