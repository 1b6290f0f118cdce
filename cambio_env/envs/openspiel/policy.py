"""One of our policies as an OpenSpiel policy."""

from open_spiel.python import policy as spiel_policy

from cambio_env.agents.asking import decide, probabilities
from cambio_env.agents.loading import PolicyLike, policy_for
from cambio_env.agents.policy import as_batch
from cambio_env.engine.setup import SUMMARY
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
        if self.policy.obs_type != SUMMARY:
            raise CambioError(f"policy {self.policy.name} reads obs_type={self.policy.obs_type!r}, not the summary")
        self._answers: dict[str, int] = {}

    def action_probabilities(self, state: CambioState, player_id: int | None = None) -> dict[int, float]:
        seat = state.current_player()
        if seat < 0 or player_id not in (None, seat):
            raise CambioError("a policy has probabilities only for the seat that is to move")
        observed, legal = as_batch(state.node.observe(seat)), state.legal_actions()
        weights = probabilities(self.policy, [observed])
        if weights is None or getattr(self.policy, "deterministic", False):
            chosen = self._answer(*observed, state.node.information(seat)) if weights is None else weights.argmax()
            return {action: float(action == chosen) for action in legal}
        total = sum(float(weights[action]) for action in legal)  # float32 is further from 1 than OpenSpiel allows
        return {action: float(weights[action]) / total for action in legal}

    def _answer(self, observations: Array, masks: Array, information: str) -> int:
        if information not in self._answers:
            self._answers[information] = decide(self.policy, observations, masks).item()
        return self._answers[information]
