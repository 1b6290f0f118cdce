"""Whole rounds for TRL's GRPOTrainer: a `rollout_func` that plays a `TextGame` for each prompt, and its reward."""

from typing import Any

import torch
from language_model import padded_left
from transformers import DynamicCache

import cambio_env

FIRST_TRAINING_SEED = 2**31  # evaluation deals none from here to 2**32
_MARK = "THE REPLY"


def deals(count: int, seed: int) -> list[dict[str, str]]:
    """A dataset's rows. `rollout_func` is given only prompts, so each is a deal's seed."""
    return [{"prompt": str(seed * 2**32 + FIRST_TRAINING_SEED + deal)} for deal in range(count)]


def round_reward(reward: list[float], **others: Any) -> list[float]:
    return reward


class Rollout:
    """One round as tokens. Those of the model are kept as it drew them, since encoding their text may give others."""

    def __init__(self, game: cambio_env.TextGame, tokenizer: Any, max_tokens: int) -> None:
        self.game, self.tokenizer, self.max_tokens = game, tokenizer, max_tokens
        self.prompt = tokenizer.apply_chat_template(game.messages, add_generation_prompt=True)["input_ids"]
        self.completion: list[int] = []
        self.by_model: list[int] = []  # 1 for each token that the model wrote, which alone are trained on
        self.unread: list[int] = self.prompt  # empty once the round is done, or cut off

    def add(self, written: list[int], ends: list[int]) -> int:
        """Play a reply, which comes with padding. Returns its length."""
        if not self.unread:
            return 0
        end = next((place for place, token in enumerate(written) if token in ends), None)
        reply = written if end is None else written[: end + 1]
        self._extend(reply, by_model=True)
        self.unread = []
        if end is not None:  # or else it was cut off
            self.game.step(self.tokenizer.decode(reply, skip_special_tokens=True))
            self._ask_again(self.tokenizer.decode(reply[-1:]))
        return len(reply)

    def _ask_again(self, end: str) -> None:
        if self.game.done or len(self.prompt) + len(self.completion) >= self.max_tokens:
            return
        asked = self.game.messages[-1]
        chat = [asked, {"role": "assistant", "content": _MARK}, asked]
        text = self.tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        self.unread = self.tokenizer.encode(text.partition(_MARK)[2].removeprefix(end), add_special_tokens=False)
        self._extend(self.unread, by_model=False)

    def _extend(self, tokens: list[int], by_model: bool) -> None:
        self.completion += tokens
        self.by_model += [int(by_model)] * len(tokens)


def play_rounds(prompts: list[str], trainer: Any, *, max_tokens: int, **table: Any) -> dict[str, Any]:
    """A group's prompts arrive repeated, so its rounds share the deal and the opponents' luck. The style is a chat."""
    games = [cambio_env.TextGame(int(prompt), **table) for prompt in prompts]
    rollouts = [Rollout(game, trainer.processing_class, max_tokens) for game in games]
    model = trainer.accelerator.unwrap_model(trainer.model).eval()  # which lets it keep a cache
    _play(rollouts, model, trainer.generation_config, trainer.eos_token_ids)
    model.train()
    return {
        "prompt_ids": [rollout.prompt for rollout in rollouts],
        "completion_ids": [rollout.completion for rollout in rollouts],
        "env_mask": [rollout.by_model for rollout in rollouts],
        "logprobs": None,  # TRL needs them only to correct for vLLM
        "reward": [game.rewards[0] for game in games],  # the least possible, for a round that was cut off
    }


@torch.no_grad()
def _play(rollouts: list[Rollout], model: Any, sampling: Any, ends: list[int]) -> None:
    """All the rounds are one batch with one cache, so that no token is read twice. Padding is masked where it falls."""
    ids = mask = torch.empty(len(rollouts), 0, dtype=torch.long, device=model.device)
    cache = DynamicCache()
    while any(rollout.unread for rollout in rollouts):
        new_ids, new_mask = padded_left([rollout.unread for rollout in rollouts], sampling.pad_token_id, model.device)
        ids, mask = torch.cat([ids, new_ids], 1), torch.cat([mask, new_mask], 1)
        output = model.generate(ids, attention_mask=mask, cache=cache, generation_config=sampling)
        written = output[:, ids.shape[1] :]
        lengths = [rollout.add(tokens, ends) for rollout, tokens in zip(rollouts, written.tolist(), strict=True)]
        is_reply = torch.arange(written.shape[1]) < torch.tensor(lengths)[:, None]
        ids, mask = output, torch.cat([mask, is_reply.to(mask)], 1)
