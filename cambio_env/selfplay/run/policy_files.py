"""A learner as policy files, unless ONNX cannot express its network."""

import contextlib
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from cambio_env.agents.loading import load_policy
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.files import remove, write_atomic
from cambio_env.networks.export import TOLERANCE, Exporter, NotExportable
from cambio_env.networks.policy import sample_decisions
from cambio_env.selfplay.ppo import Diverged
from cambio_env.selfplay.run.folder import RunFolder
from cambio_env.selfplay.run.learner import Learner
from cambio_env.stand_ins import newest, write_newest


class PolicyFiles:
    """Writes a run's policy files. It tries an export at once, so that a failure shows before the training."""

    def __init__(self, learner: Learner, folder: RunFolder) -> None:
        self._learner, self._folder, self.why_not = learner, folder, ""
        try:
            self.exporter = Exporter(learner.policy())
            self.exporter.policy_bytes(learner.policy(), {})
        except NotExportable as error:
            if folder.policy.exists():  # which would stay behind, and pass for the latest
                raise
            self.why_not = str(error)

    def explain(self) -> None:
        """Say in the folder why it has no policy file, or take that back if the network's code has been mended."""
        if not self.why_not:
            remove(self._folder.no_policy)
            return
        text = (
            f"this run has no policy file ({self.why_not}). "
            "Its model is the `policy` of what train returns, and resume=True brings that back"
        )
        warnings.warn(text, stacklevel=2)
        write_atomic(self._folder.no_policy, text)

    def current(self) -> bytes | None:
        """The policy file of the weights as they are. The first export worked, so a failure comes from the weights."""
        if self.why_not:
            return None
        try:
            return self.exporter.policy_bytes(self._learner.policy(), self._learner.provenance())
        except CambioError as error:
            raise Diverged(str(error)) from None

    def stored(self) -> Any:
        """The run's policy file, if it is whole and has the learner's weights. A killed run's may be older."""
        with contextlib.suppress(CambioError):
            policy: Any = load_policy(newest(self._folder.policy))
            if policy.metadata.training.get("steps") == self._learner.steps:
                return policy
        return None

    def differs_from_stored(self) -> bool:
        if (stored := self.stored()) is None:
            return False
        live = load_policy(self._learner.policy())
        return not np.allclose(_answers(stored), _answers(live), rtol=TOLERANCE, atol=TOLERANCE)

    def write(self, path: Path) -> None:
        if content := self.current():
            write_newest(path, content)


def _answers(policy: Any) -> Array:
    """Its probabilities and states, through some steps of play."""
    decisions, answers = sample_decisions(policy.setup), []
    states = np.zeros((len(decisions[0][0]), policy.state_size), np.float32)
    for observations, masks in decisions:
        answers.append(policy.probabilities(observations, masks, states).ravel())
        states = policy.act_with_state(observations, masks, states)[1]
        answers.append(states.ravel())
    return np.concatenate(answers)
