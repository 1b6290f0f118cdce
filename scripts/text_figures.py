"""The tokens of a round in each style, and the two baselines of docs/language-models.md. It needs `transformers`.

python -m scripts.text_figures
"""

from typing import Any

import numpy as np
from transformers import AutoTokenizer

import cambio_env

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HELD_OUT_DEALS = 400  # those of configs/recipes/trl.toml


class CallsAtOnce:
    def act_batch(self, observations: Any, masks: Any) -> Any:
        liked = np.array([cambio_env.Game().action_id(move) for move in ("call", "pass", "discard", "draw")])
        return liked[masks[:, liked].argmax(axis=1)]


def tokens_a_round(style: str, deals: int, skip_snaps: bool = False) -> float:
    """For `champion` against `counter`, with the chat template and the shortest replies. A chat is counted once."""
    tokenizer: Any = AutoTokenizer.from_pretrained(MODEL)
    player, total = cambio_env.load_policy("champion", seed=0), 0
    for seed in range(deals):
        game, chats = cambio_env.TextGame(seed, style=style, skip_snaps=skip_snaps), []
        while not game.done:
            move = game.game.action_name(player.act(game.game.observe(0)))
            reply = move if style == "short" else f"Move: {move}"
            chats.append([*game.messages, {"role": "assistant", "content": reply}])
            game.step(reply)
        total += sum(map(len, tokenizer.apply_chat_template(chats[-1:] if style == "chat" else chats)["input_ids"]))
    return total / deals


def main() -> None:
    for style in ("full", "chat", "short"):
        asked, skipping = (tokens_a_round(style, 200, skip_snaps) for skip_snaps in (False, True))
        print(f"{style}: {asked:,.0f} tokens a round, or {skipping:,.0f} with skip_snaps")
    for policy in (CallsAtOnce(), "greedy"):
        for deals in (HELD_OUT_DEALS, 10_000):
            print(cambio_env.evaluate(policy, "counter", deals=deals))


if __name__ == "__main__":
    main()
