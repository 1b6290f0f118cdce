"""Learn offline: record a policy's play as a Minari dataset, and clone the policy from that.

    python training/offline_cloning.py record champion cambio/champion-v0
    python training/offline_cloning.py clone cambio/champion-v0 clone.onnx

Minari keeps datasets in $MINARI_DATASETS_PATH, or else in ~/.minari/datasets.
"""

import argparse
import json
import os
import shutil
import warnings
from typing import Any

import gymnasium
import minari
import numpy as np
import torch
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_dataset import DATASET_ID_RE
from minari.storage import get_dataset_path
from tqdm import trange

import cambio_env

BATCH, LEARNING_RATE = 256, 5e-3
AT_ONCE, POINTS_PER_REWARD = 1000, 20
FIRST_SEED = 2**30  # far from the deals of `cambio eval`'s first seeds, so that a clone is measured on new ones


def record(policy: str, dataset: str, episodes: int, against: str, rules: str, players: int) -> None:
    """The dataset holds the summary observation, whatever the policy itself reads."""
    if not (name := DATASET_ID_RE.fullmatch(dataset)) or not name["version"] or get_dataset_path(dataset).exists():
        raise cambio_env.CambioError(f"{dataset} must be a new dataset's name, with a version, such as cambio/mine-v0")
    player = cambio_env.load_policy(policy, rules, players, seed=0)
    # Most decisions are snap windows with nothing to snap. They are left out, unless the policy has a use for them.
    snap_mask = "all" if player.spec.snap_mask == "all" or player.stateful else "remembered"
    env = gymnasium.make("Cambio-v0", rules=rules, num_players=players, opponents=against, snap_mask=snap_mask)
    table: dict[str, Any] = {"rules": rules, "episode": "round", "forget": 0.0, "snap_mask": snap_mask}
    played: list[EpisodeBuffer] = []
    for first in trange(0, at_least_one("episodes", episodes), AT_ONCE):
        seated, deals = [player, *[against] * (players - 1)], min(AT_ONCE, episodes - first)
        played += map(as_episode, cambio_env.play_games(seated, deals, FIRST_SEED + first, **table))
    about = f"Cambio rounds of {policy} against {against}. The action masks are in infos['action_mask']."
    warnings.filterwarnings("ignore", "`(author|author_email|code_permalink)` is set to None")
    try:
        made = minari.create_dataset_from_buffers(dataset, played, env, env, policy, description=about)
    except (OSError, KeyboardInterrupt):  # half a dataset would open as a whole one
        shutil.rmtree(get_dataset_path(dataset), ignore_errors=True)
        raise
    print(f"Wrote {made.total_episodes:,} episodes, {made.total_steps:,} decisions, to {get_dataset_path(dataset)}")


def as_episode(finished: cambio_env.Game) -> EpisodeBuffer:
    """Seat 0's steps in a round, as the env with the same seed gives them."""
    record = json.loads(finished.record())
    game, seen, actions = cambio_env.Game.replay(record, moves=0), [], []
    for move in record["moves"]:
        if move["seat"] == 0:
            seen.append(game.observe(0))
            actions.append(game.action_id(move["move"]))
        game.play(move["move"])
    seen.append(game.observe(0))
    seen[-1]["action_mask"][game.action_id("pass")] = 1
    own, *others = game.totals
    is_last = np.arange(len(actions)) == len(actions) - 1
    rewards = is_last * np.float32((np.mean(others) - own) / POINTS_PER_REWARD)
    observations, masks = (np.array([each[name] for each in seen]) for name in ("observation", "action_mask"))
    outcomes = np.array(actions), rewards, is_last, np.zeros_like(is_last)
    return EpisodeBuffer(None, int(record["seed"]), None, observations, *outcomes, infos={"action_mask": masks})


def at_least_one(name: str, count: int) -> int:
    if count < 1:
        raise ValueError(f"{name} must be from 1 up, not {count}")
    return count


def clone(dataset: str, out: str, epochs: int) -> None:
    """Behaviour cloning: make the recorded action likely, among the legal ones."""
    if os.path.lexists(out):
        raise ValueError(f"{out} exists already")
    os.makedirs(os.path.dirname(out) or ".", exist_ok=True)  # so that a bad path costs no training
    epochs, data = at_least_one("epochs", epochs), minari.load_dataset(dataset)
    setup = data.recover_environment(opponents="random").unwrapped.setup  # the recorded opponent's file may have gone
    table = {"rules": setup.rules, "num_players": setup.num_players, "snap_mask": setup.snap_mask}
    episodes = [(e.observations[:-1], e.infos["action_mask"][:-1] != 0, e.actions) for e in data.iterate_episodes()]
    observations, masks, actions = (torch.from_numpy(np.concatenate(part)) for part in zip(*episodes, strict=True))
    torch.manual_seed(0)
    network = cambio_env.CardNetwork(observations.shape[1], masks.shape[1])
    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, epochs * -(-len(actions) // BATCH))
    for _ in trange(epochs):
        for rows in torch.randperm(len(actions)).split(BATCH):
            logits = network(observations[rows])[0].masked_fill(~masks[rows], -torch.inf)
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits, actions[rows]).backward()
            optimizer.step()
            schedule.step()
    # Its likeliest move: a clone's unlikely ones are mostly its errors.
    cambio_env.export_policy(network, out, deterministic=True, training={"dataset": dataset, "epochs": epochs}, **table)
    print(f"Wrote {out}. Measure it with `cambio eval {out}`.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    recording, cloning = commands.add_parser("record"), commands.add_parser("clone")
    recording.add_argument("policy")
    recording.add_argument("dataset", help="a new one, such as cambio/champion-v0")
    recording.add_argument("--episodes", type=int, default=5000)
    recording.add_argument("--against", default="counter")
    recording.add_argument("--rules", default="standard", help="a preset or a TOML file")
    recording.add_argument("--players", type=int, default=2)
    cloning.add_argument("dataset")
    cloning.add_argument("out", help="a new policy file")
    cloning.add_argument("--epochs", type=int, default=20)
    args = vars(parser.parse_args())
    torch.set_num_threads(1)  # the network is too small to gain from more
    try:
        (record if args.pop("command") == "record" else clone)(**args)
    except (ValueError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped.\n")


if __name__ == "__main__":
    main()
