"""Clones, pickles and deep copies carry on exactly as the original would, and apart from it."""

import copy
import pickle

import numpy as np
import pytest

from cambio_env import Batch, Game, Phase, Rules, named_observation
from tests.helpers import game_in, play_on, random_actions, snapshot

COPIERS = {"pickle": lambda thing: pickle.loads(pickle.dumps(thing)), "deepcopy": copy.deepcopy}


@pytest.mark.parametrize("phase", Phase)
@pytest.mark.parametrize("copier", [*COPIERS.values(), copy.copy, Game.clone], ids=[*COPIERS, "copy", "clone"])
def test_a_game_in_every_phase(copier, phase):
    game = game_in(phase)
    before, twin = (snapshot(game), game.record()), copier(game)
    future = play_on(twin)
    assert (snapshot(game), game.record()) == before
    assert play_on(game) == future
    assert (twin.record(), twin.history(1)) == (game.record(), game.history(1))


@pytest.mark.parametrize("copier", COPIERS.values(), ids=COPIERS)
def test_a_resampled_game(copier):
    game = game_in(Phase.KING).resample(1, 0)
    twin = copier(game)
    assert play_on(twin) == play_on(game)
    assert twin.history(1) == game.history(1)


@pytest.mark.parametrize("copier", COPIERS.values(), ids=COPIERS)
def test_a_batch_with_games_in_every_phase(copier):
    batch = Batch(512, 3, 0, rules=Rules(snap_sheds=True, max_rounds=2), episode="match", forget=0.1, threads=2)
    rng = np.random.default_rng(0)
    for _ in range(100):
        batch.step(random_actions(batch, rng))
        if named_observation(batch.observations, 3)["phase"].any(axis=0)[:-1].all():  # a batch never rests at `over`
            break
    else:
        pytest.fail("some phase never came up")
    twin = copier(batch)
    for _ in range(40):
        actions = random_actions(batch, rng)
        batch.step(actions)
        twin.step(actions)
        for name in ("observations", "masks", "seats", "rewards", "dones", "illegal"):
            assert np.array_equal(getattr(twin, name), getattr(batch, name))


def test_editing_rules_afterwards_does_not_reach_a_game():
    values = {"A": 3}
    game = Game(Rules(values=values), seed=0)
    values["A"] = 7
    with pytest.raises(TypeError, match="cannot be edited in place"):
        game.rules.values.update(A=7)
    assert game.rules.values["A"] == 3
