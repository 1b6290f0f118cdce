"""training/trl_grpo.py with the real TRL, on a tiny model, and `openai:MODEL` against `transformers serve`."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import tomllib
from types import SimpleNamespace

import language_model
import pytest
import tomli_w
import torch
import trl_rounds
from huggingface_hub import snapshot_download
from transformers import AutoTokenizer, GenerationConfig, LlamaConfig, LlamaForCausalLM

import cambio_env
from scripts.text_figures import MODEL, tokens_a_round
from tests.command import cambio
from tests.libraries.no_network import ROOT, only_this_machine

TINY = {"frozen_layers": 1, "micro_batch": 4, "imitation_steps": 3, "grpo_steps": 2, "grpo_batches": 1, "eval_deals": 2}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Random weights, with a real chat template."""
    folder, tokenizer = tmp_path_factory.mktemp("tiny"), AutoTokenizer.from_pretrained(MODEL)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    ends = {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}
    torch.manual_seed(0)
    LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes, **ends)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def command(model, folder, **changes):
    fields = tomllib.loads((ROOT / "configs/recipes/trl.toml").read_text()) | TINY | changes
    (folder / "recipe.toml").write_text(tomli_w.dumps(fields))
    return [sys.executable, ROOT / "training/trl_grpo.py", model, folder / "recipe.toml", "--out", folder / "run"]


def run(model, folder, **changes):
    with only_this_machine(folder) as variables:
        return subprocess.run(command(model, folder, **changes), env=variables, capture_output=True, text=True)


def logged(folder):
    return json.loads((folder / "log.json").read_text())


@pytest.fixture(scope="module")
def trained(tiny, tmp_path_factory):
    house = tmp_path_factory.mktemp("house") / "house.toml"
    house.write_text('preset = "stick"')
    ran = run(tiny, folder := tmp_path_factory.mktemp("trained"), rules=str(house), num_players=3)
    house.unlink()
    assert (ran.returncode, "GRPO added" in ran.stdout) == (0, True), ran.stderr
    return folder / "run"


def test_both_stages_train_and_the_model_is_measured_as_it_was_trained(trained):
    assert [logged(trained / stage)[-1]["step"] for stage in ("imitation", "grpo")] == [3, 2]
    result = cambio_env.evaluate(language_model.load(trained / "grpo"), deals=2, by_deal=True).to_dict()
    assert json.dumps(result) == (trained / "grpo/result.json").read_text()
    assert cambio_env.Rules(**result["rules"]) == cambio_env.Rules.preset("stick")
    assert (result["num_players"], result["text_counts"]["policy"]["unusable_replies"]) == (3, 0)


def test_the_model_plays_in_the_terminal(trained, tmp_path):
    source = f"from training.language_model import load\npolicy = load({str(trained / 'grpo')!r})\n"
    (tmp_path / "mine.py").write_text(source)
    play = [sys.executable, "-m", "cambio_env", "play", "--against", "mine:policy", "--seed", "0"]
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    ran = subprocess.run(
        play, input="\ncall\ndraw\ndiscard\n" * 99, cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert (ran.returncode, "The round is over" in ran.stdout) == (0, True), ran.stderr


def test_another_run_overwrites_nothing(tiny, trained):
    ran = run(tiny, trained.parent, seed=1)
    assert (ran.returncode, "a run overwrites nothing" in ran.stderr, "Traceback" in ran.stderr) == (2, True, False)


def test_a_bad_setting_claims_no_folder(tiny, tmp_path):
    ran = run(tiny, tmp_path, frozen_layers=2)
    assert (ran.returncode, "this model's 2 layers" in ran.stderr, (tmp_path / "run").exists()) == (2, True, False)


def test_after_ctrl_c_the_same_command_goes_on(tiny, tmp_path):
    options = {"imitation_steps": 60, "grpo_steps": 0}
    with subprocess.Popen(command(tiny, tmp_path, **options), stdout=subprocess.PIPE, text=True) as process:
        assert any("loss" in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        assert process.wait(600) == 130
    assert len(list((tmp_path / "run/imitation/checkpoints").glob("checkpoint-*"))) == 1
    (tmp_path / "run/imitation/checkpoints/checkpoint-59").mkdir()  # as a crash in a save leaves it
    ran = run(tiny, tmp_path, **options)
    assert (ran.returncode, ran.stdout.count("'loss'") < 6) == (0, True)
    assert [entry["step"] for entry in logged(tmp_path / "run/imitation")] == [10, 20, 30, 40, 50, 60, 60]


def test_whole_rounds_train_and_a_reply_that_is_cut_off_pays_the_least(tiny, tmp_path):
    ran = run(tiny, tmp_path, grpo_on="rounds", style="chat", imitation_steps=0, grpo_steps=1)
    assert ran.returncode == 0, ran.stderr
    assert logged(tmp_path / "run/grpo")[-1]["reward"] == pytest.approx(-4.6)


class Scripted:
    """A real model that may write only legal replies. It keeps the logits from which it chose."""

    def __init__(self, folder):
        self.chat_model = language_model.ChatModel(str(folder), "chat")
        self.model, self.device, self.first_logits = self.chat_model.model.float(), torch.device("cpu"), []

    def eval(self):
        return self

    train = eval

    def generate(self, ids, attention_mask, cache, generation_config):
        tokenizer = self.chat_model.tokenizer
        texts = [tokenizer.decode(row[mask > 0]) for row, mask in zip(ids, attention_mask, strict=True)]
        lines = [text.rpartition("Legal moves: ")[2].partition("<")[0] for text in texts]
        allowed = [self.chat_model._allowed([{"content": f"Legal moves: {line}"}]) for line in lines]
        output = self.model.generate(
            ids,
            attention_mask=attention_mask,
            cache=cache,
            generation_config=generation_config,
            prefix_allowed_tokens_fn=language_model.only(allowed, ids.shape[1], tokenizer.eos_token_id),
        )
        self.first_logits.append(output.logits[0])
        return output.sequences


def test_a_rounds_tokens_are_its_chat_and_padding_changes_no_logit(tiny, monkeypatch):
    games, make, model = [], cambio_env.TextGame, Scripted(tiny)
    monkeypatch.setattr(
        cambio_env, "TextGame", lambda *given, **named: games.append(make(*given, **named)) or games[-1]
    )
    tokenizer, end = model.chat_model.tokenizer, model.chat_model.tokenizer.eos_token_id
    sampling = GenerationConfig(max_new_tokens=12, do_sample=True, top_k=0, eos_token_id=end, pad_token_id=end)
    sampling.update(return_dict_in_generate=True, output_logits=True)
    trainer = SimpleNamespace(model=model, processing_class=tokenizer, generation_config=sampling, eos_token_ids=[end])
    trainer.accelerator = SimpleNamespace(unwrap_model=lambda wrapped: wrapped)
    torch.manual_seed(0)
    found = trl_rounds.play_rounds(["1", "1", "2"], trainer, max_tokens=9999, skip_snaps=True, rules={"max_turns": 3})
    assert ([game.done for game in games], found["reward"]) == ([True] * 3, [game.rewards[0] for game in games])
    for row, game in enumerate(games):
        prompt, completion, by_model = (found[name][row] for name in ("prompt_ids", "completion_ids", "env_mask"))
        assert (
            tokenizer.decode(prompt + completion)
            == tokenizer.apply_chat_template(game.messages, tokenize=False).rstrip()
        )
        written = tokenizer.decode([token for token, own in zip(completion, by_model, strict=True) if own])
        assert written == "".join(f"{message['content']}<|im_end|>" for message in game.messages[2::2])
        starts = [len(prompt) + place - 1 for place, own in enumerate(by_model) if own and not [0, *by_model][place]]
        plain = model.model(torch.tensor([prompt + completion])).logits[0, starts]
        assert torch.allclose(
            plain, torch.stack([logits[row] for logits in model.first_logits[: len(starts)]]), atol=1e-4
        )


def test_a_batch_of_prompts_gets_the_replies_that_each_does_alone(tiny):
    model = language_model.ChatModel(str(tiny), "short")
    model.model.float()
    prompts = [row["prompt"] for row in cambio_env.text_positions(12, style="short", values=False)]
    assert model(prompts) == [model([prompt])[0] for prompt in prompts]


def test_a_competent_players_chat_has_2500_tokens_or_fewer():
    assert tokens_a_round("chat", deals=100) <= 2500


def test_a_model_behind_transformers_serve_is_evaluated(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    serve = ["transformers", "serve", folder, "--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    options = ["--base-url", f"http://127.0.0.1:{port}/v1", "--set", "max_tokens=4", "--style", "short", "--skip-snaps"]
    options += ["--fallback", "counter", "--rules", "tiny", "--deals", 2, "--json"]
    with subprocess.Popen(serve, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server:
        try:
            while "cannot be reached" in (ran := cambio("eval", f"openai:{folder}", *options)).err:
                assert server.poll() is None
                time.sleep(1)
        finally:
            server.terminate()
    assert ran.code == 0, ran.err
    counts = json.loads(ran.out)["text_counts"]["policy"]
    assert counts["prompt_tokens"] > 30 * counts["prompts"] > 0
    assert 0 < counts["reply_tokens"] <= 4 * counts["prompts"]
