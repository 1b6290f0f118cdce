"""The render modes, shared by every environment."""

from typing import Any, TypeAlias

import gymnasium

from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NOBODY, Array, State
from cambio_env.errors import WrongType, brief, check_choice, check_int
from cambio_env.rendering.scene import scene_of
from cambio_env.rendering.text import as_text

Frame: TypeAlias = str | Array | None

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}


class Renderer:
    """Shows a game from `render_seat`, a seat or "mover": the cards that it knows or, with `render_all_up`, all."""

    def __init__(
        self, setup: Setup, render_mode: str | None = None, render_seat: int | str = 0, render_all_up: bool = False
    ) -> None:
        """What an environment's `render` gives.

        Args:
            render_mode: `"rgb_array"` returns an image of 640 by 960, `"ansi"` returns text, and `"human"` prints that
                text at every step.
            render_seat: The seat whose view is drawn, or `"mover"`.
            render_all_up: Draw every card in play face up.
        """
        modes = RENDER_METADATA["render_modes"]
        self.mode = None if render_mode is None else check_choice("render_mode", render_mode, modes)
        if isinstance(render_seat, str):
            check_choice("render_seat", render_seat, ["mover"])
            self._seat = None
        else:
            self._seat = check_int("render_seat", render_seat, 0, setup.num_players - 1)
        if not isinstance(render_all_up, bool):
            raise WrongType(f"render_all_up must be True or False, not {brief(render_all_up)}")
        self._all_up = render_all_up

    def render(self, state: State) -> Frame:
        if self.mode is None:
            gymnasium.logger.warn("render() does nothing without a render_mode: give one when making the environment")
            return None
        mover = 0 if state["player"] == NOBODY else int(state["player"])
        scene = scene_of(state, mover if self._seat is None else self._seat, all_up=self._all_up)
        if self.mode == "rgb_array":
            from cambio_env.rendering.picture import picture  # only those who draw pay for importing pillow

            return picture(scene)
        if self.mode == "ansi":
            return as_text(scene)
        print(as_text(scene), end="\n\n")
        return None

    def render_all(self, states: Array) -> tuple[Frame, ...] | None:
        frames = tuple(map(self.render, states))
        return None if frames[0] is None else frames
