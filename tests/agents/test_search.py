"""The search player: what it determinizes, and that the true cards play no part."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cambio_env import CambioError, Policy, load_policy, named_observation
from cambio_env.agents.loading import load
from cambio_env.agents.masks import remembered_only
from cambio_env.agents.search.policy import Search
from cambio_env.agents.side import sit_down
from cambio_env.agents.table import Table, one_lineup
from cambio_env.batch import Games
from cambio_env.engine.cards import kind_of_face
from cambio_env.engine.setup import Setup
from tests.helpers import play, positions, random_game, short_practice, table

# The kinds that went unsnapped are not in the observation, so `estimate` cannot be rebuilt from it.
NOT_REBUILT = {"slots.estimate", "seats.hand_estimate"}


def searcher(game, rollouts=100):
    policy = load_policy("search", game.rules, game.num_players, seed=0)
    policy.rollouts = rollouts
    return policy


def side_of_search(game):
    policy = load("search")
    policy.rollouts = 100
    return sit_down(policy, Setup.of(game.rules, game.num_players))


def search_player(game):
    return side_of_search(game).players[0]


def guess(search, observation, seeds):
    return search.lookahead.guess(observation[None], np.zeros(len(seeds), int), np.array(seeds, np.uint64))


def determinized_values(game, seat, slot, count=2000):
    states = guess(search_player(game), game.observe(game.current_player)["observation"], range(count)).states
    faces = states["faces"][np.arange(count), states["hands"][:, seat, slot]]
    return states["rules"]["values"][0][kind_of_face(faces)]


@short_practice
@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_a_determinized_game_looks_like_the_real_one(seed):
    game, rng = random_game(seed, forget=0.1)
    search = search_player(game)
    for position in positions(game, rng):
        if position.is_over:
            break
        observation, mask = position.observe(position.current_player).values()
        allowed = remembered_only(search.setup, observation[None], mask[None])
        if allowed.sum() > 1:
            games = guess(search, observation, [seed])
            determinized, determinized_mask, *_ = games.decision(games.rows)
            assert np.array_equal(determinized_mask[0], mask)
            real = named_observation(observation, game.num_players)
            for name, value in named_observation(determinized[0], game.num_players).items():
                assert name in NOT_REBUILT or np.allclose(value, real[name], atol=1e-5), name


def rollouts_and_move(hands, deck):
    """Of a search that is seated at the real game, as an opponent is."""
    game = play(table(hands, deck), "draw")
    side, rollouts = side_of_search(game), []
    (search,) = side.players
    margins = search.lookahead.margins
    search.lookahead.margins = lambda *given: rollouts.append(margins(*given)) or rollouts[-1]
    seats = Table(Games(search.setup, 1), [side])
    seats.seat(seats.games.rows, one_lineup(0, 0))
    move = seats.move_in(game)
    return [each.tolist() for each in rollouts], move


def test_the_true_hidden_cards_change_no_move_and_no_rollout():
    found = rollouts_and_move("AS JK 4S 9S | KH KD AH JK", "6C 5C 2H 3H")
    assert rollouts_and_move("QS JS 4S 9S | QH JH KC 10H", "6C 5C QD JD") == found
    assert rollouts_and_move("AS JK 3S 9S | KH KD AH JK", "6C 5C 2H 3H") != found  # a card that it has seen does


def test_the_guesses_are_as_likely_to_be_any_unseen_card_as_the_true_one():
    game = play(table("JK JK 4S 9S | 2H 3H 4H 5H", "6C 5C"), "draw")
    assert (determinized_values(game, 0, 0) == 0).mean() == pytest.approx(2 / 50, abs=0.02)


def test_guesses_follow_the_public_clues():
    game = play(table("2S 3S 4S 5S | QH JH 3H 9H", "6C AC", first_player=1), "draw, swap 2, close")
    assert determinized_values(game, 1, 0).mean() == pytest.approx(300 / 50, abs=0.3)  # no clue: as the unseen cards
    assert (determinized_values(game, 1, 2) <= 3).mean() > 0.8  # it was preferred to a 3, as 13 in 50 would be


def test_a_call_is_taken_as_a_sign_of_low_cards():
    def worths(script):
        game = table("AS 2S 4S 9S | 2H 3H 4H 5H", "6C 6D 6H 6S", first_player=1)
        play(game, f"draw, discard, close, draw, discard, close, {script}")
        return np.array([determinized_values(game, 1, slot).mean() for slot in range(4)])

    called, silent = worths("call"), worths("draw, discard, close")
    assert called[2:].max() < silent[2:].min() - 0.5  # the two cards that seat 1 has seen
    assert [*called[:2], *silent[:2]] == pytest.approx([6] * 4, abs=0.5)  # nobody has seen the others


class Leaning(Policy):
    """It gives `discard` this probability, and the rest evenly to its other moves."""

    def __init__(self, share):
        self.share = share

    def act_batch(self, observations, masks):
        return load_policy("greedy", self.rules).act_batch(observations, masks)

    def probabilities(self, observations, masks):
        weights = masks * np.where(np.arange(masks.shape[1]) == 3, self.share, 1 - self.share)
        return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("share", "drawn", "move"), [(0.5, "AC", "swap 0"), (0.99, "AC", "discard"), (0.99, "JK", "swap 0")]
)
def test_the_base_is_overruled_only_by_a_gain_that_outweighs_its_log_probability(share, drawn, move):
    """On the last move, swapping out the 2 gains exactly 1 or 2 points. The step is 3.3, and log(99) is 4.6."""
    options = {"snap": "off", "first_player": 1, "call_won_points": 0, "call_lost_points": 0}
    game, base = play(table("2S | AH", f"6C {drawn}", **options), "call, draw"), Leaning(share)
    base.rules = game.rules
    assert game.action_name(load_policy(Search("search", load(base)), game.rules).act(game.observe(0))) == move


def test_a_base_may_read_another_observation():
    class Last(Policy):
        obs_type = "compact"

        def act_batch(self, observations, masks):
            return masks.sum(axis=1) - 1

    game = play(table("2S QS | AH 2H", "6C JK", snap="off", first_player=1), "call, draw")
    assert game.action_name(load_policy(Search("search", load(Last())), game.rules).act(game.observe(0))) == "swap 1"


def test_it_improves_on_its_base():
    """After a call, `greedy` passes up a blind swap that would give the caller its Queen for a Joker."""
    game = table("AS 2S 3S QS | 2H 3H 4H 9H", "JK 8C JC", opening_peek=4, first_player=1)
    game = play(game, "take, swap 3, draw, discard, pass, call, draw, discard")
    moves = [
        game.action_name(load_policy(name, game.rules, seed=0).act(game.observe(0)))
        for name in ("greedy", "search:greedy")
    ]
    assert moves[0] == "pass"
    assert moves[1] in ("switch 0.3", "switch 1.3")


@pytest.mark.parametrize(
    ("name", "value"), [("unseen", 3.0), ("slots.kind", 1.0), ("top_value", np.nan), ("phase", 1.0)]
)
def test_an_impossible_observation_is_refused(name, value):
    game = play(table("2S 3S 4S 5S | 2H 3H 4H 5H", "9C"), "draw")
    observed = game.observe(0)
    named_observation(observed["observation"], 2)[name][...] = value
    with pytest.raises(CambioError, match="do not add up"):
        searcher(game).act(observed)


@pytest.mark.parametrize("picked", [(0, 5), (1, 0), (0, slice(4))])
def test_an_impossible_exchange_is_refused(picked):
    game = play(table("2S 3S 4S 5S | 2H 3H 4H 5H", "9C", "cabo"), "draw")
    observed = game.observe(0)
    named_observation(observed["observation"], 2)["slots.picked"][picked] = 1
    with pytest.raises(CambioError, match="do not add up"):
        searcher(game).act(observed)


def test_a_guess_made_in_a_window_goes_on_to_the_right_players_call():
    game = play(table("6S | 2H | 2D", "9C 6C", call_when="after_turn", first_player=1), "draw, discard")
    game.ask(0)
    games = guess(search_player(game), game.observe(0)["observation"], [0])
    games.set_options([Setup.of(game.rules, 3, snap_mask="remembered")], np.zeros(1, int))
    games.step(games.rows, np.array([game.action_id("pass")]))
    assert (games.seats.tolist(), games.decision(games.rows).masks[0].nonzero()[0].tolist()) == ([1], [2, 4])
