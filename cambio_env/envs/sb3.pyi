# Written by `python -m scripts.generate_docs`, for editors.
import collections.abc
import os
import typing

import cambio_env.agents.policy
import cambio_env.engine.rules
import cambio_env.envs.sb3_vec_env
from cambio_env.envs.sb3_callback import MarginCallback as MarginCallback
from cambio_env.envs.sb3_policy import CardPolicy as CardPolicy

class CambioVecEnv(cambio_env.envs.sb3_vec_env.CambioVecEnv):
    """Many games as a Stable-Baselines3 `VecEnv`."""
    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponents: str
        | os.PathLike[str]
        | cambio_env.agents.policy.Policy
        | typing.Any
        | collections.abc.Sequence[str | os.PathLike[str] | cambio_env.agents.policy.Policy | typing.Any] = "counter",
        seed: int | None = None,
        rules: cambio_env.engine.rules.Rules | dict[str, typing.Any] | str | os.PathLike[str] = "standard",
        num_players: int = 2,
        episode: str = "round",
        reward: str = "margin",
        snap_mask: str = "all",
        forget: float | collections.abc.Sequence[float] = 0.0,
        illegal: str = "terminate",
        obs_type: str = "summary",
        render_mode: str | None = None,
        render_seat: int | str = 0,
        render_all_up: bool = False,
    ) -> None:
        """An ended game restarts in the same step. Its info describes its last step, and `reset_infos` the next
        episode.

        Args:
            num_envs: The number of rows, up to 1,000,000: games, or with `opponents="self"`, seats.
            opponents: A policy for all the other seats, a list with one for each, or a dict of policies and weights.
                A vector env also takes `"self"`, which gives each seat a row.
            seed: Of the first deals. By default it is drawn from NumPy's global generator.
            rules: A preset's name, a TOML file, a `Rules` or a dict of its fields.
            num_players: 2 to 6.
            episode: `"round"` for one deal, or `"match"` for a series with running totals.
            reward: `"margin"` pays the others' mean score less your own, over 20, after each round. `"win"` pays the
                winners at the end.
            snap_mask: `"all"` allows wrong snaps. `"remembered"` asks a player, opponents too, to snap only cards
                that they know to match.
            forget: The chance, each turn, that a player forgets each card that they know: one for all, or one for
                each seat. It must be 0 for a seat that reads glimpses.
            illegal: What a masked action does. `"terminate"` ends the episode with the worst reward, `"random"` plays
                a legal move, and `"raise"` raises `IllegalMove`.
            obs_type: `"summary"` remembers seen cards for the agent, and so does `"compact"`, which needs no mask.
                `"glimpse"` shows each card once, and `"recall"` is its twin that remembers.
            render_mode: `"rgb_array"` returns an image of 640 by 960, `"ansi"` returns text, and `"human"` prints
                that text at every step.
            render_seat: The seat whose view is drawn, or `"mover"`.
            render_all_up: Draw every card in play face up.
        """

PPO_SETTINGS: dict[str, typing.Any]
