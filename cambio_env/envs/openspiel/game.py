"""The game and its states, in OpenSpiel's interface."""

import math
import random
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote, unquote

import pyspiel

from cambio_env.encoding.encoders import ENCODERS, encoder_for, for_every_seat
from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS, PRESETS, RulesLike, shipped_rule_files
from cambio_env.engine.setup import Setup
from cambio_env.envs.openspiel.nodes import CHANCE, FIRST_SEAT, TERMINAL, ChanceOutcomes, End, Lead, Node, outcome_name
from cambio_env.envs.openspiel.observers import InformationState, Observation, observer_for
from cambio_env.envs.openspiel.recall import MAX_ENTRIES, most_decisions, tensor_shape
from cambio_env.envs.openspiel.resample import resampled_history
from cambio_env.errors import CambioError, IllegalMove, check_choice, check_int, unknown
from cambio_env.files import parse_json

PARAMETERS: dict[str, Any] = {"rules": "standard", "players": 2, "snap_mask": "all", "obs_type": "summary"}
_WRITTEN_OUT = "json:"  # then the rules' fields, quoted as in a URL, since OpenSpiel splits at commas and brackets
_OBS_TYPES = [name for name, encoder in ENCODERS.items() if not encoder.needs_news]


def _game_type(has_information_tensor: bool) -> Any:
    return pyspiel.GameType(
        short_name="cambio",
        long_name="Cambio",
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=MAX_PLAYERS,
        min_num_players=MIN_PLAYERS,
        provides_information_state_string=True,
        provides_information_state_tensor=has_information_tensor,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=PARAMETERS,
    )


class CambioGame(pyspiel.Game):
    """One round. `rules` is a preset or a TOML file, as OpenSpiel's parameters are plain values."""

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        params = PARAMETERS | (params or {})
        for name in params.keys() - PARAMETERS.keys():
            raise unknown("parameter", name, PARAMETERS)
        obs_type = check_choice("obs_type", params["obs_type"], _OBS_TYPES)
        options = {"snap_mask": params["snap_mask"], "obs_type": obs_type}
        setup = for_every_seat(Setup.of(_rules_in(params["rules"]), params["players"], illegal="raise", **options))
        # OpenSpiel copies a state by loading its game again from the parameters, by when a file may have changed.
        if params["rules"] not in [*PRESETS, *shipped_rule_files()]:
            params["rules"] = _WRITTEN_OUT + quote(setup.rules.model_dump_json(), safe="")
        self._tensor_shape = tensor_shape(setup)
        super().__init__(_game_type(bool(self._tensor_shape)), _game_info(setup), params)
        self.setup, self.root = setup, Lead(setup)

    def new_initial_state(self) -> "CambioState":
        return CambioState(self)

    def max_chance_nodes_in_history(self) -> int:
        """A ceiling: the lead and the deal, then for each decision, who is asked and the cards that it takes."""
        rules = self.setup.rules
        return 2 + self.setup.num_players * rules.hand_size + self.max_game_length() * (1 + rules.forfeit_cards)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Observation | InformationState | None:
        return observer_for(self.setup, iig_obs_type, params)

    def make_observer(self, *args: Any, **named: Any) -> Any:
        """An observer, or None if there is none of that kind, which OpenSpiel's C++ side would not pass on."""
        kinds = [given for given in (*args, *named.values()) if isinstance(given, pyspiel.IIGObservationType)]
        return None if kinds and self.make_py_observer(kinds[0]) is None else super().make_observer(*args, **named)

    def information_state_tensor_shape(self) -> list[int]:
        """The tensor's shape. With none it fails, as OpenSpiel's own games do, rather than give an empty one."""
        if not self._tensor_shape:
            raise pyspiel.SpielError(
                f"cambio has no information state tensor where a round can pass {MAX_ENTRIES} events: "
                "use its string, the observation tensor, or shorter rules"
            )
        return list(self._tensor_shape)

    def information_state_tensor_size(self) -> int:
        return math.prod(self.information_state_tensor_shape())

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle by the parameters, since OpenSpiel's own way drops a Python game's attributes."""
        return CambioGame, (self.get_parameters(),)


def _rules_in(parameter: Any) -> RulesLike:
    is_written_out = isinstance(parameter, str) and parameter.startswith(_WRITTEN_OUT)
    return parse_json(unquote(parameter.removeprefix(_WRITTEN_OUT))) if is_written_out else parameter


def _game_info(setup: Setup) -> Any:
    worst = math.floor(setup.blank_states(1)[0]["options"]["worst_margin"])
    return pyspiel.GameInfo(
        num_distinct_actions=encoder_for(setup).num_actions,
        max_chance_outcomes=FIRST_SEAT + setup.num_players,
        num_players=setup.num_players,
        min_utility=worst,
        max_utility=-worst * (setup.num_players - 1),
        utility_sum=0.0,
        max_game_length=most_decisions(setup),
    )


class CambioState(pyspiel.State):
    """A point in a round. Actions are the environments' action numbers, and returns are margins in points."""

    def __init__(self, game: CambioGame) -> None:
        super().__init__(game)
        self.node: Node = game.root

    def current_player(self) -> int:
        return self.node.player

    def is_terminal(self) -> bool:
        return self.node.player == TERMINAL

    def chance_outcomes(self) -> ChanceOutcomes:
        return self.node.chance_outcomes()

    def returns(self) -> list[float]:
        return list(self.node.margins) if isinstance(self.node, End) else [0.0] * self.node.setup.num_players

    def information_state_tensor(self, *args: Any, **named: Any) -> Any:
        self.get_game().information_state_tensor_shape()
        return super().information_state_tensor(*args, **named)

    def resample_from_infostate(self, player_id: int, probability_sampler: Callable[[], float]) -> "CambioState":
        """A state that the player cannot tell from this one, with a history of its own. The same seat is to move."""
        game, seat = self.get_game(), check_int("player_id", player_id, 0, self.node.setup.num_players - 1)
        if self.node.player == CHANCE:
            raise CambioError("a chance node cannot be resampled: apply its outcome first")
        state, moves = game.new_initial_state(), [move for _, move in self.path()]
        for move in resampled_history(game.root, moves, seat, random.Random(probability_sampler())):
            state.apply_action(next(action for action, offer in state.node.offers.items() if offer == move))
        return state

    def _legal_actions(self, player: int) -> list[int]:
        return list(self.node.offers)

    def _apply_action(self, action: int) -> None:
        if action not in self.node.offers:
            raise IllegalMove(f"action {action} is not legal here. Legal: {list(self.node.offers)}")
        self.node = self.node.child(self.node.offers[action])

    def _action_to_string(self, player: int, action: int) -> str:
        if player == CHANCE:
            return outcome_name(action)
        moves = self.node.setup.moves
        is_on_offer = player == self.node.player and action in self.node.offers
        if not (is_on_offer or encoder_for(self.node.setup).has_slot_actions):
            return f"offer {action}"  # which has no meaning in this position
        return moves.names[self.node.offers.get(action, moves.number(action))]

    def path(self) -> Iterator[tuple[Node, int]]:
        """Each node so far, with its outcome or its move under the game's own numbers."""
        node = self.get_game().root
        for action in self.history():
            yield node, (move := node.offers[action])
            node = node.child(move)

    def __reduce__(self) -> tuple[Any, ...]:
        """Copy and pickle by the history. On Windows, OpenSpiel's own way gives a state whose moves go to another."""
        return _state_after, (self.get_game(), self.history())

    def __str__(self) -> str:
        """Every move and chance outcome so far."""
        names = self.node.setup.moves.names
        return ", ".join(outcome_name(move) if node.player == CHANCE else names[move] for node, move in self.path())


def _state_after(game: CambioGame, history: list[int]) -> CambioState:
    state = game.new_initial_state()
    for action in history:
        state.apply_action(action)
    return state


pyspiel.register_game(_game_type(has_information_tensor=False), CambioGame)
