"""One of our policies as an OpenSpiel policy."""

from open_spiel.python import policy as spiel_policy

from cambio_env.agents.loading import PolicyLike, load
from cambio_env.agents.policy import as_batch
from cambio_env.agents.seating import decide
from cambio_env.engine.setup import SUMMARY
from cambio_env.envs.openspiel.game import CambioGame, CambioState
from cambio_env.errors import CambioError, WrongType, brief


class OpenSpielPolicy(spiel_policy.Policy):
    """Anything that `load_policy` takes, in every seat. It is shown the observation, not the information state.

    A policy that cannot tell its probabilities is held to its first answer in each information state:
    otherwise one that draws at random would differ between states that it cannot tell apart.
    """

    def __init__(self, game: CambioGame, policy: PolicyLike, seed: int | None = None) -> None:
        if not isinstance(game, CambioGame):
            raise WrongType(f"game must come from pyspiel.load_game('cambio'), not {brief(game)}")
        super().__init__(game, list(range(game.num_players())))
        self.policy = load(policy).at(game.setup, seed=seed)
        if self.policy.stateful:
            raise CambioError(f"policy {self.policy.name} keeps state, and OpenSpiel visits positions in any order")
        if self.policy.obs_type != SUMMARY:
            raise CambioError(f"policy {self.policy.name} reads obs_type={self.policy.obs_type!r}, not the summary")
        self._answers: dict[str, int] = {}

    def action_probabilities(self, state: CambioState, player_id: int | None = None) -> dict[int, float]:
        seat = state.current_player()
        if seat < 0 or player_id not in (None, seat):
            raise CambioError("a policy has probabilities only for the seat that is to move")
        (action,), odds, _ = decide(self.policy, *as_batch(state.node.observe(seat)), with_probabilities=True)
        legal = state.legal_actions()
        if odds is None or self.policy.deterministic:
            chosen = self._answers.setdefault(state.node.information(seat), action) if odds is None else action
            return {action: float(action == chosen) for action in legal}
        weights = odds[0]
        total = sum(float(weights[action]) for action in legal)  # float32 is further from 1 than OpenSpiel allows
        return {action: float(weights[action]) / total for action in legal}
