"""Evaluate a chat model, from the Hugging Face hub or from a folder, as a Cambio player.

    pip install ".[trl]"
    python training/language_model.py HuggingFaceTB/SmolLM2-135M-Instruct --deals 10 --transcript smollm.jsonl

A folder that trl_grpo.py wrote is asked in the style that it trained in, at its own table. Run it again with the same
transcript, and it goes on from where it stopped. From Python, `load` gives the player.
"""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # which is read as the libraries are imported

import argparse
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

import cambio_env

NOTE = "cambio.toml"  # in a trained model's folder
ON_GPU = torch.cuda.is_available()
_QUICK_BF16 = ("avx512_bf16", "amx_bf16", "bf16")  # without one of these, a processor is far slower in it
BF16 = torch.cuda.is_bf16_supported() if ON_GPU else any(map(torch.cpu.get_capabilities().get, _QUICK_BF16))
_PROMPTS_AT_ONCE, _TOKENS_AT_ONCE = 256, 4096


class Asked(cambio_env.Settings):
    """How a model is asked, and at what table."""

    rules: str | dict[str, Any] = "standard"
    num_players: int = 2
    style: str = "full"
    skip_snaps: bool = True


class ChatModel:
    """From prompts to their likeliest replies. A small model may write no legal move, so it can write nothing else."""

    def __init__(self, name: str, style: str) -> None:
        self.tokenizer: Any = AutoTokenizer.from_pretrained(name)
        self.model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16 if BF16 else torch.float32)
        self.model.to("cuda" if ON_GPU else "cpu")
        self.label = "" if style == "short" else "Move: "

    def __call__(self, prompts: list[Any]) -> list[str]:
        chats = [[{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt for prompt in prompts]
        tokens = self.tokenizer.apply_chat_template(chats, add_generation_prompt=True)["input_ids"]
        waiting, replies = sorted(range(len(chats)), key=lambda index: -len(tokens[index])), dict[int, str]()
        while waiting:  # prompts of like length go together, since padding costs as much as text
            size = max(1, _TOKENS_AT_ONCE // len(tokens[waiting[0]]))
            batch, waiting = waiting[:size], waiting[size:]
            written = self._write([tokens[index] for index in batch], [self._allowed(chats[index]) for index in batch])
            replies |= zip(batch, written, strict=True)
        return [replies[index] for index in range(len(chats))]

    def _allowed(self, chat: list[dict[str, str]]) -> list[list[int]]:
        """The tokens of each legal reply."""
        legal = chat[-1]["content"].rpartition("Legal moves: ")[2].split(", ")
        encoded = self.tokenizer([self.label + move for move in legal], add_special_tokens=False)["input_ids"]
        return [[*tokens, self.tokenizer.eos_token_id] for tokens in encoded]

    @torch.inference_mode()
    def _write(self, prompts: list[list[int]], allowed: list[list[list[int]]]) -> list[str]:
        end, device = self.tokenizer.eos_token_id, self.model.device
        shared = _shared_start(prompts)  # such as the rules, which are then read once
        ids, mask = padded_left([prompt[len(shared) :] for prompt in prompts], end, device)
        start, cache = torch.tensor([shared], dtype=torch.long, device=device), DynamicCache()
        if shared:
            self.model(start, cache=cache, logits_to_keep=1)
            cache.batch_repeat_interleave(len(prompts))
        start = start.expand(len(prompts), -1)
        ids, mask = torch.cat([start, ids], 1), torch.cat([torch.ones_like(start), mask], 1)
        next_tokens = only(allowed, ids.shape[1], end)
        longest = max(len(reply) for replies in allowed for reply in replies)
        options = {"max_new_tokens": longest, "do_sample": False, "eos_token_id": end, "pad_token_id": end}
        output = self.model.generate(
            ids, attention_mask=mask, cache=cache, prefix_allowed_tokens_fn=next_tokens, **options
        )
        return list(self.tokenizer.batch_decode(output[:, ids.shape[1] :], skip_special_tokens=True))


def only(allowed: list[list[list[int]]], start: int, end: int) -> Callable[[int, torch.Tensor], list[int]]:
    """For `generate`: the tokens that may come next in a row, for all after `start` to be one of its replies."""

    def next_tokens(row: int, so_far: torch.Tensor) -> list[int]:
        written = so_far[start:].tolist()
        rests = [reply[len(written) :] for reply in allowed[row] if reply[: len(written)] == written]
        return [rest[0] for rest in rests if rest] or [end]

    return next_tokens


def _shared_start(prompts: list[list[int]]) -> list[int]:
    """It leaves each prompt a token, from which to go on."""
    columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    return [column[0] for column in itertools.takewhile(lambda column: len(set(column)) == 1, columns)]


def padded_left(rows: list[list[int]], pad: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """The tokens as one tensor, and its attention mask."""
    width = max(map(len, rows))
    ids = [[pad] * (width - len(row)) + row for row in rows]
    mask = [[0] * (width - len(row)) + [1] * len(row) for row in rows]
    return torch.tensor(ids, device=device), torch.tensor(mask, device=device)


def load(model: str | Path, **options: Any) -> Any:
    """A player for `evaluate`, or for `cambio play` as `module:attribute`. `options` are those of `TextPolicy`."""
    note = Path(model, NOTE)
    asked = Asked.from_file(note) if note.is_file() else Asked()
    options = {"name": str(model), "style": asked.style, "skip_snaps": asked.skip_snaps, **options}
    policy = cambio_env.TextPolicy(ChatModel(str(model), options["style"]), batch=_PROMPTS_AT_ONCE, **options)
    if not note.is_file():
        return policy
    return cambio_env.load_policy(policy, "standard" if asked.rules == "random" else asked.rules, asked.num_players)


def measure(player: Any, against: str, deals: int) -> cambio_env.Result:
    with tqdm(total=deals, unit="deal", desc=player.name) as bar:
        return cambio_env.evaluate(
            player, against, deals=deals, by_deal=True, progress=lambda done, _: bar.update(done - bar.n)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--against", default="counter")
    parser.add_argument("--deals", type=int, default=10)
    parser.add_argument("--all-snaps", action="store_true", help="ask in every snap window, not only at a known match")
    parser.add_argument("--transcript", help="a file for the prompts and replies")
    args = parser.parse_args()
    options = {"transcript": args.transcript, "reuse": args.transcript is not None}
    try:
        player = load(args.model, **options, **({"skip_snaps": False} if args.all_snaps else {}))
        print(measure(player, args.against, args.deals))
    except (cambio_env.CambioError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped.\n")


if __name__ == "__main__":
    main()
