"""One pass over every node of a game, which writes it down in sequence form and in OpenSpiel's EFG format."""

from typing import NamedTuple

from cambio_env.envs.openspiel.nodes import CHANCE, End, Node
from cambio_env.errors import CambioError

Path = tuple[int, ...]  # from the root, each action's place among the legal ones


class _Way(NamedTuple):
    """The way to a node: its path, chance's share in getting there, and each seat's sequences so far."""

    path: Path
    chance: float
    pasts: tuple[tuple[int, ...], ...]


class Walk:
    """Every node of a game, written down as it is visited.

    Branches in `lines` are named by place, since the EFG reader sorts them by when it first met their names.
    """

    def __init__(self, root: Node, max_nodes: int) -> None:
        players = root.setup.num_players
        self.lines: list[str] = []
        self.firsts: dict[str, tuple[Node, Path]] = {}  # of each information state, under its name in the EFG game
        self.decisions: list[tuple[int, int, int]] = []
        self.ends: list[tuple[float, list[int], list[float]]] = []
        self._known: list[dict[str, tuple[int, int]]] = [{} for _ in range(players)]  # its number and first sequence
        self._sequences = 1
        waiting = [(root, _Way((), 1.0, ((0,),) * players))]
        while waiting:
            if len(self.lines) == max_nodes:
                raise CambioError(f"the game has over {max_nodes:,} nodes: shrink its rules, or raise max_nodes")
            node, way = waiting.pop()
            if isinstance(node, End):
                self._end(node, way)
                continue
            ways = self._chance(node, way) if node.player == CHANCE else self._decision(node, way)
            waiting += [*zip(map(node.child, node.offers.values()), ways, strict=True)][::-1]

    def _end(self, node: End, way: _Way) -> None:
        self.ends.append((way.chance, [past[-1] for past in way.pasts], node.margins))
        self.lines.append(f't "" {len(self.lines) + 1} "" {{ {" ".join(map(repr, node.margins))} }}')

    def _chance(self, node: Node, way: _Way) -> list[_Way]:
        shares = [*enumerate(share for _, share in node.chance_outcomes())]
        branches = " ".join(f'"{place}" {share!r}' for place, share in shares)
        self.lines.append(f'c "" {len(self.lines) + 1} "" {{ {branches} }} 0')
        return [_Way((*way.path, place), way.chance * share, way.pasts) for place, share in shares]

    def _decision(self, node: Node, way: _Way) -> list[_Way]:
        seat, places, (path, chance, pasts) = node.player, range(len(node.offers)), way
        known = self._known[seat]
        number, first = known.setdefault(node.information(seat), (len(known) + 1, self._sequences))
        if first == self._sequences:
            self._sequences += len(places)
            self.firsts[f"{seat}-{seat}-{number}-"] = node, path
            self.decisions.append((len(places), pasts[seat][-1], len(pasts[seat]) - 1))
        names = " ".join(f'"{place}"' for place in places)
        self.lines.append(f'p "" {seat + 1} {number} "" {{ {names} }} 0')
        return [
            _Way((*path, place), chance, (*pasts[:seat], (*pasts[seat], first + place), *pasts[seat + 1 :]))
            for place in places
        ]
