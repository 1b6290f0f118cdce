"""Evaluate a chat model, from the Hugging Face hub or from a folder, as a Cambio player.

    pip install torch "transformers>=5.27"
    python examples/language_model.py --deals 10 --transcript smollm.jsonl

Run it again with the same transcript, and it goes on from where it stopped.
"""

import argparse
from typing import Any

from tqdm import tqdm
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

import cambio_env


class ChatModel:
    """A function from a prompt to a reply. A small model seldom writes a legal move, so it may write nothing else."""

    def __init__(self, name: str) -> None:
        self.tokenizer: Any = AutoTokenizer.from_pretrained(name)
        self.model: Any = AutoModelForCausalLM.from_pretrained(name)
        self.cache, self.cached = DynamicCache(), list[int]()

    def __call__(self, prompt: str) -> str:
        chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": "Move:"}]
        given = self.tokenizer.apply_chat_template(chat, continue_final_message=True, return_tensors="pt")
        tokens, legal = given["input_ids"][0].tolist(), prompt.rpartition("Legal moves: ")[2].split(", ")
        end = self.tokenizer.eos_token_id
        moves = [[*self.tokenizer.encode(f" {move}", add_special_tokens=False), end] for move in legal]

        def allowed(_: int, so_far: Any) -> list[int]:
            written = so_far[len(tokens) :].tolist()
            return [move[len(written)] for move in moves if move[: len(written)] == written]

        self._keep_cache_of(tokens)
        options = {"max_new_tokens": max(map(len, moves)), "do_sample": False, "eos_token_id": end}
        output = self.model.generate(**given, **options, prefix_allowed_tokens_fn=allowed, cache=self.cache)
        return "Move:" + self.tokenizer.decode(output[0, len(tokens) :], skip_special_tokens=True)

    def _keep_cache_of(self, tokens: list[int]) -> None:
        """Every prompt starts with the rule book, which the model need not read again."""
        shared = 0
        while shared < min(len(self.cached), len(tokens) - 1) and self.cached[shared] == tokens[shared]:
            shared += 1
        if self.cached:
            self.cache.crop(shared - self.cache.get_seq_length())
        self.cached = tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--against", default="counter")
    parser.add_argument("--deals", type=int, default=10)
    parser.add_argument("--all-snaps", action="store_true", help="ask in every snap window, not only at a known match")
    parser.add_argument("--transcript", help="a file for the prompts and replies")
    args = parser.parse_args()
    try:
        kept = {"transcript": args.transcript, "reuse": args.transcript is not None}
        player = cambio_env.TextPolicy(ChatModel(args.model), name=args.model, skip_snaps=not args.all_snaps, **kept)
        with tqdm(total=args.deals, unit="deal") as bar:
            result = cambio_env.evaluate(player, args.against, deals=args.deals, progress=lambda *_: bar.update())
    except (cambio_env.CambioError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped.\n")
    print(result)


if __name__ == "__main__":
    main()
