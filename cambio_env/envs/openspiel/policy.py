"""One of our policies as an OpenSpiel policy."""

from collections.abc import Mapping

from open_spiel.python import policy as spiel_policy

from cambio_env.agents.heuristics import Counter, Greedy, Random
from cambio_env.agents.loading import PolicyLike, policy_for
from cambio_env.agents.policy import as_batch, decide_one
from cambio_env.agents.policy_file import NetworkPolicy
from cambio_env.engine.state import Array
from cambio_env.envs.openspiel.game import CambioGame, CambioState
from cambio_env.errors import CambioError, WrongType, brief


class OpenSpielPolicy(spiel_policy.Policy):
    """Anything that `load_policy` takes, in every seat. It is shown the observation, not the information state.

    A policy that cannot tell its probabilities is asked once per information state and held to that answer:
    otherwise one that draws at random would differ between states that it cannot tell apart.
    """

    def __init__(self, game: CambioGame, policy: PolicyLike, seed: int | None = None) -> None:
        if not isinstance(game, CambioGame):
            raise WrongType(f"game must come from pyspiel.load_game('cambio'), not {brief(game)}")
        super().__init__(game, list(range(game.num_players())))
        self.policy = policy_for(policy, game.setup, seed)
        if self.policy.stateful:
            raise CambioError(f"policy {self.policy.name} keeps state, and OpenSpiel visits positions in any order")
        self._answers: dict[str, int] = {}

    def action_probabilities(self, state: CambioState, player_id: int | None = None) -> dict[int, float]:
        seat = state.current_player()
        if seat < 0 or player_id not in (None, seat):
            raise CambioError("a policy has probabilities only for the seat that is to move")
        observed = state.node.observe(seat)
        weights = self._weights(observed)
        if weights is None:
            chosen = self._answer(observed, state.node.information(seat))
            return {action: float(action == chosen) for action in state.legal_actions()}
        legal = {action: float(weights[action]) for action in state.legal_actions()}
        total = sum(legal.values())  # a network's float32 is further from 1 than OpenSpiel allows
        return {action: weight / total for action, weight in legal.items()}

    def _weights(self, observed: Mapping[str, Array]) -> Array | None:
        if isinstance(self.policy, Random):
            return observed["action_mask"]
        if hasattr(self.policy, "probabilities") and not getattr(self.policy, "deterministic", False):
            return self.policy.probabilities(*as_batch(observed))[0]
        return None

    def _answer(self, observed: Mapping[str, Array], information: str) -> int:
        if isinstance(self.policy, Greedy | Counter | NetworkPolicy):  # here they draw nothing, so need no memory
            return decide_one(self.policy, observed)
        if information not in self._answers:
            self._answers[information] = decide_one(self.policy, observed)
        return self._answers[information]
