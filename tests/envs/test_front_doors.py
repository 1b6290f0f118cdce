"""What other libraries expect of an env, beyond its API. tests/libraries/ has those that need an environment apart."""

import copy

import gymnasium
import numpy as np
import pytest
import supersuit

import cambio_env
from cambio_env import Batch, CambioError
from cambio_env.envs.sb3 import CambioVecEnv
from cambio_env.envs.single import CambioEnv
from cambio_env.envs.vector import CambioVectorEnv

ID = "cambio_env:CambioCompact-v0"
MAKERS = [CambioEnv, CambioVectorEnv, cambio_env.env, cambio_env.parallel_env, lambda **options: Batch(2, **options)]


def cards(env):
    """Of the deal in play, hidden ones too."""
    env = getattr(env, "unwrapped", env)
    return str(env.game.hands) if isinstance(env, CambioEnv) else env.state().tobytes()


@pytest.mark.parametrize("make", [*MAKERS, CambioVecEnv, lambda **options: gymnasium.make(ID, **options)])
def test_an_unknown_option_is_a_type_error_in_pythons_words(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
        make(frameskip=1)
    assert isinstance(caught.value, CambioError)


@pytest.mark.parametrize("mode", gymnasium.vector.AutoresetMode)
def test_a_partial_reset_marks_the_rows_that_a_sync_vector_env_does(mode):
    native = gymnasium.make_vec(ID, 4, autoreset_mode=mode)
    loop = gymnasium.make_vec(ID, 4, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode})
    assert native.autoreset_mode == loop.autoreset_mode == mode
    chosen = [False, True, True, False]
    for envs in (native, loop):
        envs.reset(seed=0)
        info = envs.reset(options={"reset_mask": np.array(chosen)})[1]
        marks = {key: value.tolist() for key, value in info.items() if key.startswith("_")}
        assert marks == {"_action_mask": chosen, "_illegal": chosen}


@pytest.mark.parametrize("make", MAKERS)
def test_copies_deal_their_own_cards_until_a_seed_is_given(make):
    env = make()
    env.reset()
    for seed, different_deals in [(None, 3), (7, 1)]:
        env.reset(seed=seed)
        twins = [env, copy.deepcopy(env), copy.deepcopy(env)]
        assert len(set(map(cards, twins))) == 1
        for twin in twins:
            twin.reset()
        assert len(set(map(cards, twins))) == different_deals


def test_only_the_rows_that_were_given_a_seed_keep_to_it():
    envs = CambioVectorEnv(3)
    envs.reset(seed=[4, None, None])
    envs.reset(seed=5, options={"reset_mask": np.array([False, True, False])})
    twin = copy.deepcopy(envs)
    envs.reset()
    twin.reset()
    assert (envs.state() == twin.state()).all(axis=1).tolist() == [True, True, False]


def test_a_generator_that_is_set_on_the_single_env_seeds_it():
    deals = []
    for env in (CambioEnv(), CambioEnv()):
        env.np_random = np.random.default_rng(1)
        deals.append([(env.reset(), cards(env))[1] for _ in range(2)])
    assert deals[0] == deals[1]


def test_supersuits_copies_of_an_env_without_a_seed_deal_their_own_cards():
    env = cambio_env.parallel_env(obs_type="compact")
    env.reset()
    rows = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 3)
    rows.reset()
    assert len({cards(each.par_env) for each in rows.vec_envs}) == 3


def test_supersuits_frame_skip_follows_the_seed():
    env = supersuit.frame_skip_v0(cambio_env.parallel_env(obs_type="compact"), (1, 4))

    def steps(seed):
        env.reset(seed=seed)
        seen = []
        while env.agents:
            env.step(dict.fromkeys(env.agents, 0))
            seen.append(cards(env))
        return seen

    assert steps(0) == steps(0) != steps(1)


@pytest.mark.parametrize("make", [cambio_env.env, cambio_env.parallel_env])
def test_np_random_is_gymnasiums_for_the_seed(make):
    env = make().unwrapped
    for seed in (3, 4):
        env.reset(seed=seed)
        first = env.np_random.random()
        env.reset()
        assert [first, env.np_random.random()] == gymnasium.utils.seeding.np_random(seed)[0].random(2).tolist()
