"""One of our policies as an OpenSpiel policy."""

from open_spiel.python import policy as spiel_policy

from cambio_env.agents.loading import PolicyLike, load
from cambio_env.agents.policy import Agent
from cambio_env.agents.seating import decide
from cambio_env.engine.setup import COMPACT, SUMMARY
from cambio_env.engine.state import Array
from cambio_env.envs.openspiel.game import CambioGame, CambioState
from cambio_env.envs.openspiel.nodes import Node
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
        for member in self.policy.members:
            if member.stateful:
                raise CambioError(f"policy {member.name} keeps state, and OpenSpiel visits positions in any order")
            if member.obs_type not in (SUMMARY, COMPACT):
                raise CambioError(
                    f"policy {member.name} reads obs_type={member.obs_type!r}, which OpenSpiel cannot give it"
                )
        self._answers: dict[tuple[Agent, str], int] = {}

    def action_probabilities(self, state: CambioState, player_id: int | None = None) -> dict[int, float]:
        seat, members = state.current_player(), self.policy.members
        if seat < 0 or player_id not in (None, seat):
            raise CambioError("a policy has probabilities only for the seat that is to move")
        shares = self._shares(state) if len(members) > 1 else self.policy.shares
        odds = [self._odds(member, state.node) for member in members]
        weights = {
            action: float(shares @ [each.get(move, 0) for each in odds]) for action, move in state.node.offers.items()
        }
        total = sum(weights.values())  # float32 is further from 1 than OpenSpiel allows
        return {action: weight / total for action, weight in weights.items()}

    def _shares(self, state: CambioState) -> Array:
        """In a mixture, each member counts as far as it would have made the seat's moves so far."""
        shares = self.policy.shares
        for node, move in state.path():
            if node.player == state.current_player():
                shares = shares * [self._odds(member, node).get(move, 0) for member in self.policy.members]
        return shares if shares.any() else self.policy.shares

    def _odds(self, member: Agent, node: Node) -> dict[int, float]:
        """By the game's own action number."""
        (chosen,), odds, _ = decide(member, *node.observe(node.player, member.obs_type), with_probabilities=True)
        offers = node.offers_in(member.obs_type)
        if odds is None:
            return {offers[self._answers.setdefault((member, node.information(node.player)), chosen)]: 1}
        return (
            {offers[chosen]: 1} if member.deterministic else {move: odds[0, action] for action, move in offers.items()}
        )
