"""The card game Cambio as a reinforcement-learning environment.

Train one seat in `gymnasium.make("cambio_env:CambioCompact-v0")`, or all of them with `env`, `parallel_env`, `Batch` or
`train`. Then `evaluate` the result, or `export_policy` it and run `cambio play`.
"""

import contextlib
import importlib
from typing import Any

import gymnasium
import pettingzoo

from cambio_env.errors import CambioError as CambioError
from cambio_env.errors import IllegalMove as IllegalMove
from cambio_env.errors import require_extra, require_training
from cambio_env.version import __version__ as __version__

# Imported on first use, so that `import cambio_env` is quick and needs no extra. Editors read __init__.pyi.
_HOMES = {
    "files": ["shipped"],
    "settings": ["Settings"],
    "engine.rules": ["Rules"],
    "encoding.layout": ["named_observation", "observation_layout"],
    "game": ["Event", "Game", "Phase", "View"],
    "agents.policy": ["Policy", "PolicyError"],
    "agents.loading": ["load_policy"],
    "agents.llm.policy": ["TextPolicy"],
    "agents.llm.served": ["ServedPolicy"],
    "agents.export_policy": ["export_policy"],
    "networks.card": ["CardNetwork"],
    "envs.aec": ["env", "raw_env"],
    "envs.batch": ["Batch"],
    "envs.parallel": ["parallel_env"],
    "envs.text.game": ["TextGame"],
    "envs.text.positions": ["text_positions"],
    "envs.text.reward": ["move_reward"],
    "evaluation.duel": ["evaluate"],
    "evaluation.move_values": ["move_values"],
    "evaluation.play_games": ["play_games"],
    "evaluation.result": ["Result"],
    "evaluation.review.policy": ["review"],
    "evaluation.review.game": ["review_game"],
    "evaluation.tournament.play": ["tournament"],
    "evaluation.tournament.standings": ["Standings"],
    "evaluation.compare": ["compare"],
    "evaluation.report.write": ["write_report"],
    "selfplay.recipe": ["Recipe"],
    "selfplay.run.train": ["train"],
    "selfplay.exploit": ["exploit"],
    "selfplay.memory_benchmark": ["memory_benchmark"],
}
# Without the names that need the `train` extra, so that `import *` works on a base install.
_BASE = [name for home, names in _HOMES.items() if not home.startswith(("networks.", "selfplay.")) for name in names]
__all__ = sorted(["CambioError", "IllegalMove", *_BASE])


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            if module.startswith("selfplay."):
                require_training()
            elif module == "networks.card":
                require_extra("train", "torch")
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    """Without what is not installed, or `help` would fail on it."""
    with contextlib.suppress(ImportError):
        require_training()
        return sorted({*globals(), *(name for names in _HOMES.values() for name in names)})
    return sorted({*globals(), *_BASE})


pettingzoo.register("aec", "cambio/cambio-v0", entry_point="cambio_env.envs.aec:env")
pettingzoo.register("parallel", "cambio/cambio-v0", entry_point="cambio_env.envs.parallel:parallel_env")
_ENTRY_POINTS: dict[str, Any] = {
    "entry_point": "cambio_env.envs.single:CambioEnv",
    "vector_entry_point": "cambio_env.envs.vector:CambioVectorEnv",
}
gymnasium.register("Cambio-v0", **_ENTRY_POINTS)
gymnasium.register("CambioCompact-v0", kwargs={"obs_type": "compact"}, **_ENTRY_POINTS)
for _level in ("Easy", "Medium", "Hard"):
    _options = {"rules": f"memory-{_level.lower()}", "obs_type": "glimpse"}
    gymnasium.register(f"CambioMemory{_level}-v0", kwargs=_options, **_ENTRY_POINTS)
