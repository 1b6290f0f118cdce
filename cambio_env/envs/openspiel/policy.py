"""One of our policies as an OpenSpiel policy."""

from open_spiel.python import policy as spiel_policy

from cambio_env.agents.loading import PolicyLike, load
from cambio_env.agents.seating import decide
from cambio_env.engine.setup import COMPACT, SUMMARY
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
        if self.policy.obs_type not in (SUMMARY, COMPACT):
            raise CambioError(
                f"policy {self.policy.name} reads obs_type={self.policy.obs_type!r}, which OpenSpiel cannot give it"
            )
        self._answers: dict[str, int] = {}

    def action_probabilities(self, state: CambioState, player_id: int | None = None) -> dict[int, float]:
        seat = state.current_player()
        if seat < 0 or player_id not in (None, seat):
            raise CambioError("a policy has probabilities only for the seat that is to move")
        node, obs_type = state.node, self.policy.obs_type
        (chosen,), odds, _ = decide(self.policy, *node.observe(seat, obs_type), with_probabilities=True)
        chosen = self._answers.setdefault(node.information(seat), chosen) if odds is None else chosen
        is_sure = odds is None or self.policy.deterministic
        weights = {
            move: float(action == chosen if is_sure else odds[0, action])  # type: ignore[index]
            for action, move in node.offers_in(obs_type).items()
        }
        total = sum(weights.values())  # float32 is further from 1 than OpenSpiel allows
        return {action: weights.get(move, 0.0) / total for action, move in node.offers.items()}
