"""Cambio as a verifiers environment: self-play, or one seat against any policy.

    pip install ".[verifiers]"
    python training/verifiers_env.py MODEL --base-url http://localhost:8000/v1 -n 8 -r 4

This runs `vf-eval`, and takes its other options, such as `--env.opponents counter` or `--env.rules random`. It runs on
this machine, calls only that server, with any key in OPENAI_API_KEY, and uploads nothing. For a trainer such as
prime-rl, put this folder on PYTHONPATH and name the taskset `verifiers_env`. The server and any upload are then the
trainer's settings, and by default `vf-eval` itself uses a remote one and uploads.
"""

import argparse
import contextlib
import itertools
from collections.abc import Iterator
from typing import Any, Self

import openai
import verifiers.v1 as vf
from pydantic import model_validator
from verifiers.v1.cli.eval.main import main as vf_eval
from verifiers.v1.dialects.chat import message_to_wire
from verifiers.v1.harnesses.utils.compaction import is_context_overflow

import cambio_env

__all__ = ["CambioEnv", "CambioTaskset", "ChatHarness"]  # where verifiers looks for each

FIRST_TRAINING_SEED = 2**31  # `cambio eval` deals none from here to 2**32
_HERE = vf.AgentConfig(runtime=vf.SubprocessConfig())  # in place of a cloud runtime


class Deal(vf.TaskData):
    seed: int  # which is shown to no model. A task's rollouts share it, and so the cards and the opponents' luck


class CambioTask(vf.Task[Deal, vf.State, vf.TaskConfig]):
    pass


class CambioTaskset(vf.Taskset[CambioTask, vf.TasksetConfig]):
    INFINITE = True

    def load(self) -> Iterator[CambioTask]:
        for seed in itertools.count(FIRST_TRAINING_SEED):
            yield CambioTask(Deal(name=f"deal {seed}", seed=seed), self.config.task)


class CambioConfig(vf.EnvConfig):
    """Each seat is an agent of its own, so that its reward is compared with that of the same hand in other rollouts."""

    opponents: str = "self"
    rules: str = "standard"
    num_players: int = 2
    skip_snaps: bool = False
    seat_0: vf.AgentConfig = _HERE
    seat_1: vf.AgentConfig = _HERE
    seat_2: vf.AgentConfig = _HERE
    seat_3: vf.AgentConfig = _HERE
    seat_4: vf.AgentConfig = _HERE
    seat_5: vf.AgentConfig = _HERE

    def game(self, seed: int) -> cambio_env.TextGame:
        table: dict[str, Any] = {"rules": self.rules, "num_players": self.num_players, "skip_snaps": self.skip_snaps}
        return cambio_env.TextGame(seed, self.opponents, **table)

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        self.game(0)
        return self


class CambioEnv(vf.Env[CambioConfig]):
    async def run(self, task: Any, agents: Any) -> None:
        game = self.config.game(task.data.seed)
        talks: dict[int, Any] = {}
        async with contextlib.AsyncExitStack() as open_talks:
            while (seat := game.seat) is not None:
                rules, *_, question = (message["content"] for message in game.messages)
                if seat not in talks:
                    talk = getattr(agents, f"seat_{seat}").interaction(task.with_data(system_prompt=rules))
                    talks[seat] = await open_talks.enter_async_context(talk)
                segment = await talks[seat].turn(question)
                if segment.terminated:  # by a limit, so that `rewards` are the least possible
                    break
                move = game.step("" if talks[seat].trace.is_truncated else segment.last_reply)
                talks[seat].trace.record_metric("unusable", float(move is None))
        if all(talk.trace.ok for talk in talks.values()):  # a server's failure is no fault of the model's
            for seat, talk in talks.items():
                talk.trace.record_reward("margin", game.rewards[seat])


class ChatHarness(vf.Harness[vf.HarnessConfig]):
    """One call a turn, from this process. The library's own downloads packages, and starts a process each turn."""

    APPENDS_SYSTEM_PROMPT = SUPPORTS_RESUME = True
    EXECUTES_CODE = NEEDS_CONTAINER = False

    async def launch(
        self, ctx: Any, trace: Any, runtime: Any, endpoint: str, secret: str, mcp_urls: Any, data: Any
    ) -> vf.ProgramResult:
        messages: Any = [{"role": "system", "content": data.system_prompt}, *map(message_to_wire, data.prompt)]
        try:
            async with openai.AsyncOpenAI(base_url=endpoint, api_key=secret, timeout=None) as recorder:
                await recorder.chat.completions.create(model=ctx.model, messages=messages)
        except openai.OpenAIError as error:  # which is also how verifiers tells of a limit
            if not (isinstance(error, openai.APIStatusError) and is_context_overflow(error)):
                return vf.ProgramResult(exit_code=1, stdout="", stderr=str(error))
            trace.stop("max_input_tokens")  # a chat that outgrows the model is cut off, and must not escape its reward
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")


def main() -> None:
    raw = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=raw, allow_abbrev=False)
    parser.add_argument("model", help="as the server names it")
    parser.add_argument("--base-url", required=True)
    parser.add_argument("-n", default="8", help="deals")
    args, others = parser.parse_known_args()
    server = ["--model", args.model, "--client.base-url", args.base_url, "--client.api-key-var", "OPENAI_API_KEY"]
    vf_eval(["verifiers_env", *server, "--no-push", "-n", args.n, *others])


if __name__ == "__main__":
    main()
