"""The card game Cambio as a reinforcement-learning environment."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

try:
    import gymnasium
    import pettingzoo

    from cambio_env.errors import CambioError as CambioError
    from cambio_env.errors import IllegalMove as IllegalMove
    from cambio_env.errors import require_extra, require_training
except KeyboardInterrupt:  # these take a moment, before the command has had a chance to handle Ctrl-C
    if sys.argv[0].removesuffix(".exe").endswith(("cambio", "-m")):
        sys.exit(130)
    raise

if TYPE_CHECKING:
    from cambio_env.agents.llm.policy import TextPolicy as TextPolicy
    from cambio_env.agents.loading import load_policy as load_policy
    from cambio_env.agents.policy import Policy as Policy
    from cambio_env.agents.policy import PolicyError as PolicyError
    from cambio_env.encoding.layout import named_observation as named_observation
    from cambio_env.encoding.layout import observation_layout as observation_layout
    from cambio_env.engine.rules import Rules as Rules
    from cambio_env.envs.aec import env as env
    from cambio_env.envs.aec import raw_env as raw_env
    from cambio_env.envs.batch import Batch as Batch
    from cambio_env.envs.parallel import parallel_env as parallel_env
    from cambio_env.evaluation.compare import compare as compare
    from cambio_env.evaluation.duel import evaluate as evaluate
    from cambio_env.evaluation.report.write import write_report as write_report
    from cambio_env.evaluation.result import Result as Result
    from cambio_env.evaluation.review.game import review_game as review_game
    from cambio_env.evaluation.review.policy import review as review
    from cambio_env.evaluation.tournament.play import tournament as tournament
    from cambio_env.evaluation.tournament.standings import Standings as Standings
    from cambio_env.game import Event as Event
    from cambio_env.game import Game as Game
    from cambio_env.game import Phase as Phase
    from cambio_env.game import View as View
    from cambio_env.networks.card import CardNetwork as CardNetwork
    from cambio_env.networks.export import export_policy as export_policy
    from cambio_env.selfplay.exploit import exploit as exploit
    from cambio_env.selfplay.recipe import Recipe as Recipe
    from cambio_env.selfplay.run.train import train as train

__version__ = "0.2.0"

# Imported on first use, so that `import cambio_env` is quick and needs no extra.
_HOMES = {
    "engine.rules": ["Rules"],
    "encoding.layout": ["named_observation", "observation_layout"],
    "game": ["Event", "Game", "Phase", "View"],
    "agents.policy": ["Policy", "PolicyError"],
    "agents.loading": ["load_policy"],
    "agents.llm.policy": ["TextPolicy"],
    "networks.export": ["export_policy"],
    "networks.card": ["CardNetwork"],
    "envs.aec": ["env", "raw_env"],
    "envs.batch": ["Batch"],
    "envs.parallel": ["parallel_env"],
    "evaluation.duel": ["evaluate"],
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
if not TYPE_CHECKING:  # a type checker cannot work this list out, and reads the imports above
    __all__ = sorted(["CambioError", "IllegalMove", *_BASE])


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            if module.startswith("selfplay."):
                require_training()
            elif module == "networks.export":  # other libraries' environments lack the rest of the extra
                require_extra("train", "torch", "onnx", "onnxscript")
            elif module == "networks.card":
                require_extra("train", "torch")
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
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
