"""Train a chat model to play Cambio with TRL: first by imitation, and then by GRPO.

    pip install ".[trl]"
    python training/trl_grpo.py HuggingFaceTB/SmolLM2-135M-Instruct --out runs/smollm

It writes a model to OUT/imitation and one to OUT/grpo, and measures both on deals that neither has met. After Ctrl-C
or a crash, the same command goes on. Nothing is uploaded, and no server is called but the hub, for a model named there.
Copy this file together with language_model.py and trl_rounds.py.
"""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # TRL reports each trainer that is made

import argparse
import contextlib
import json
import random
import shutil
import signal
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import scipy.stats
import tomli_w
import torch
import trl.trainer.utils
import trl_rounds
from datasets import Dataset
from language_model import BF16, NOTE, ON_GPU, Asked, load, measure
from pydantic import Field
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, TrainerCallback
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

import cambio_env

SETTINGS = "settings.toml"  # in the run's folder

# Off a GPU, TRL works out the logits of every prompt token and then masks them, which takes most of a step's time.
# In this module, the answer decides only whether it picks out the replies' tokens first.
trl.trainer.utils._use_triton = lambda device: True


class Recipe(Asked):
    """configs/recipes/trl.toml explains the fields."""

    seed: int = Field(ge=0, lt=2**31)
    frozen_layers: int = Field(ge=0)
    micro_batch: int = Field(ge=1)
    teacher: str
    imitation_steps: int = Field(ge=0)
    imitation_batches: int = Field(ge=1)
    imitation_rate: float = Field(gt=0)
    grpo_on: Literal["decisions", "rounds"]
    grpo_steps: int = Field(ge=0)
    grpo_batches: int = Field(ge=1)
    grpo_rate: float = Field(gt=0)
    group_size: int = Field(ge=2)
    reply_tokens: int = Field(ge=1)
    round_tokens: int = Field(ge=1)
    opponents: str
    eval_deals: int = Field(ge=2)

    def asked(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Asked.model_fields}

    def spelled_out(self) -> Self:
        """With the rules themselves in place of a file, which may change or go."""
        if not (isinstance(self.rules, str) and os.path.isfile(os.path.expanduser(self.rules))):
            return self
        fields = cambio_env.Rules.from_file(self.rules).model_dump()
        return self.replace(rules={name: "none" if value is None else value for name, value in fields.items()})

    def check(self, model: str) -> None:
        """Refuse now what would otherwise fail after the folder is claimed, or after the imitation."""
        if not (self.imitation_steps or self.grpo_steps):
            raise cambio_env.CambioError("there is nothing to train: imitation_steps and grpo_steps are both 0")
        if self.frozen_layers >= (layers := AutoConfig.from_pretrained(model).get_text_config().num_hidden_layers):
            raise cambio_env.CambioError(f"frozen_layers must be below this model's {layers} layers")
        if self.grpo_on == "rounds" and self.style != "chat":
            raise cambio_env.CambioError(
                'a round is trained on as one chat: with grpo_on = "rounds", set style = "chat"'
            )
        if self.micro_batch * self.grpo_batches % self.group_size:
            raise cambio_env.CambioError("micro_batch times grpo_batches must be a multiple of group_size")
        if self.opponents == "self":
            raise cambio_env.CambioError("TRL trains one seat of a round: for self-play, use verifiers_env.py")
        cambio_env.TextGame(0, self.opponents, **self.asked())
        cambio_env.text_positions(1, teacher=self.teacher, values=False, **self.asked())


def imitation(recipe: Recipe, start: str, folder: Path) -> SFTTrainer:
    count = recipe.imitation_steps * recipe.imitation_batches * recipe.micro_batch
    rows = cambio_env.text_positions(count, 2 * recipe.seed, teacher=recipe.teacher, values=False, **recipe.asked())
    config = SFTConfig(
        **_shared_options(recipe, folder),
        max_steps=recipe.imitation_steps,
        gradient_accumulation_steps=recipe.imitation_batches,
        learning_rate=recipe.imitation_rate,
        train_sampling_strategy="sequential",
        max_length=None,
    )
    tokenizer = AutoTokenizer.from_pretrained(start)
    rows.sort(key=lambda row: len(tokenizer.apply_chat_template(row["prompt"] + row["completion"])["input_ids"]))
    dataset = Dataset.from_list(_shuffled_by_batch(rows, recipe.micro_batch, recipe.seed))
    return SFTTrainer(_model(recipe, start), config, train_dataset=dataset, processing_class=tokenizer)


def _shuffled_by_batch(rows: list[dict[str, Any]], size: int, seed: int) -> list[dict[str, Any]]:
    """Rows of one length stay together, so that a micro-batch needs no padding."""
    batches = [rows[first : first + size] for first in range(0, len(rows), size)]
    random.Random(seed).shuffle(batches)
    return [row for batch in batches for row in batch]


def grpo(recipe: Recipe, start: str, folder: Path) -> GRPOTrainer:
    count, seed = recipe.grpo_steps * recipe.grpo_batches * recipe.micro_batch // recipe.group_size, 2 * recipe.seed + 1
    options: dict[str, Any]
    if recipe.grpo_on == "decisions":
        rows = cambio_env.text_positions(count, seed, teacher=recipe.teacher, **recipe.asked())
        options = {"reward_funcs": partial(_reward_unless_cut_off, recipe.reply_tokens)}
    else:
        rows = trl_rounds.deals(count, seed)
        play = partial(
            trl_rounds.play_rounds, max_tokens=recipe.round_tokens, opponents=recipe.opponents, **recipe.asked()
        )
        options = {"reward_funcs": trl_rounds.round_reward, "rollout_func": play}
    config = GRPOConfig(
        **_shared_options(recipe, folder),
        max_steps=recipe.grpo_steps,
        gradient_accumulation_steps=recipe.grpo_batches,
        learning_rate=recipe.grpo_rate,
        num_generations=recipe.group_size,
        max_completion_length=recipe.reply_tokens,
        scale_rewards="none",  # or a toss-up between two moves would weigh as much as a blunder
    )
    dataset, tokenizer = Dataset.from_list(rows), AutoTokenizer.from_pretrained(start)
    return GRPOTrainer(_model(recipe, start), args=config, train_dataset=dataset, processing_class=tokenizer, **options)


def _reward_unless_cut_off(limit: int, completions: list[Any], completion_ids: list[Any], **row: Any) -> list[float]:
    """A reply that reaches the limit is unusable: the start of `look 1.2` would read as another move."""
    whole = [reply if len(ids) < limit else "" for reply, ids in zip(completions, completion_ids, strict=True)]
    return cambio_env.move_reward(whole, **row)


def _shared_options(recipe: Recipe, folder: Path) -> dict[str, Any]:
    return {
        "output_dir": str(folder / "checkpoints"),
        "per_device_train_batch_size": recipe.micro_batch,
        "seed": recipe.seed,
        "warmup_steps": 0.03,
        "adam_beta2": 0.98,
        "use_cpu": not ON_GPU,
        "bf16": BF16,
        "activation_checkpointing": ON_GPU,  # it saves memory, at the cost of a third of the time
        "save_steps": 100,
        "save_total_limit": 1,
        "report_to": "none",
        "push_to_hub": False,
    }


def _model(recipe: Recipe, name: str) -> Any:
    """In float32, since bfloat16 would round small updates away. On a CPU, plain attention trains twice as fast."""
    attention = None if ON_GPU else "eager"
    model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, attn_implementation=attention)
    if recipe.frozen_layers:
        model.get_input_embeddings().requires_grad_(False)
        model.get_decoder().layers[: recipe.frozen_layers].requires_grad_(False)
    return model


class SaveOnCtrlC(TrainerCallback):
    """Ctrl-C only raises a flag, so that the step ends and is saved."""

    interrupted = False

    def on_train_begin(self, *given: Any, **named: Any) -> None:
        self._usual = signal.signal(signal.SIGINT, lambda *_: setattr(self, "interrupted", True))

    def on_step_end(self, args: Any, state: Any, control: Any, **named: Any) -> None:
        if self.interrupted:
            control.should_save = control.should_training_stop = True

    def on_train_end(self, *given: Any, **named: Any) -> None:
        signal.signal(signal.SIGINT, self._usual)
        if self.interrupted:
            raise KeyboardInterrupt


def train(stage: Callable[[Recipe, str, Path], Any], recipe: Recipe, start: str, folder: Path) -> None:
    """One stage, from its last checkpoint. Its note is written last, and so tells that it is finished."""
    if (folder / NOTE).exists():
        return
    began, trainer = time.process_time(), stage(recipe, start, folder)
    trainer.add_callback(SaveOnCtrlC())
    trainer.train(resume_from_checkpoint=_last_checkpoint(Path(trainer.args.output_dir)))
    trainer.save_model(folder)
    _write(folder / "log.json", json.dumps(trainer.state.log_history))
    _write(folder / NOTE, tomli_w.dumps(recipe.asked()))
    shutil.rmtree(trainer.args.output_dir)
    print(f"Wrote {folder}, after {(time.process_time() - began) / 60:.1f} minutes of processor time.")


def _last_checkpoint(folder: Path) -> str | None:
    """The trainer's state is saved last, so a checkpoint that a crash cut short lacks it."""
    steps = {}
    for state in folder.glob("checkpoint-*/trainer_state.json"):
        with contextlib.suppress(ValueError):
            steps[json.loads(state.read_bytes())["global_step"]] = str(state.parent)
    return steps[max(steps)] if steps else None


def _write(path: Path, text: str) -> None:
    unfinished = path.with_suffix(".part")
    unfinished.write_text(text, encoding="utf-8")
    unfinished.replace(path)


def claim(out: Path, model: str, recipe: Recipe) -> None:
    """The folder must be new, or hold this same run."""
    settings = f"# {json.dumps(model)}\n{tomli_w.dumps(recipe.model_dump(exclude={'eval_deals'}))}"
    if not (out.exists() and any(out.iterdir())):
        out.mkdir(parents=True, exist_ok=True)
        _write(out / SETTINGS, settings)
    if not (out / SETTINGS).exists() or (out / SETTINGS).read_text(encoding="utf-8") != settings:
        raise cambio_env.CambioError(f"{out} holds something else, and a run overwrites nothing: choose another --out")


def report(folders: list[Path], deals: int) -> None:
    """Both models play the same deals, so their difference is known better than either margin."""
    margins = []
    for folder in folders:
        result = measure(load(folder), "counter", deals)
        print(result)
        _write(folder / "result.json", json.dumps(result.to_dict()))
        margins.append(result.to_dict()["deal_margins"])
    if len(margins) == 2:
        gains = [after - before for before, after in zip(*margins, strict=True)]
        half_width = scipy.stats.sem(gains) * scipy.stats.t.ppf(0.975, deals - 1)
        print(f"GRPO added {sum(gains) / deals:+.2f} ± {half_width:.2f} points a round, over {deals:,} deals.")


def run(model: str, recipe: Recipe, out: Path) -> None:
    recipe.check(model)
    claim(out, model, recipe)
    folders: list[Path] = []
    for stage, steps in ((imitation, recipe.imitation_steps), (grpo, recipe.grpo_steps)):
        if steps:
            train(stage, recipe, str(folders[-1]) if folders else model, out / stage.__name__)
            folders.append(out / stage.__name__)
    report(folders, recipe.eval_deals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a folder, or a name on the Hugging Face hub")
    parser.add_argument("recipe", nargs="?", default=cambio_env.shipped("configs") / "recipes/trl.toml", help="TOML")
    parser.add_argument("--out", type=Path, required=True, help="a new folder, or that of a run to go on with")
    args = parser.parse_args()
    try:
        run(args.model, Recipe.from_file(args.recipe).spelled_out(), args.out)
    except (cambio_env.CambioError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped. The same command goes on from here.\n")


if __name__ == "__main__":
    main()
