"""The OpenSpiel game is the game of `Game`, with exact chance and honest information states."""

import copy
import pickle
import random
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from cambio_env import CambioError, Game, IllegalMove, Phase, Rules, load_policy
from cambio_env.engine.cards import FACE_NAMES, KINDS, NUM_SUITS
from tests.envs.spiel import MICRO, SNAPPY, TINY_DEAL, Fickle, Leaning, Remembering, after, odds
from tests.helpers import deck_of, house_rules, lively_move, only

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python.algorithms import generate_playthrough, ismcts, mcts  # noqa: E402

from cambio_env.envs.openspiel import OpenSpielPolicy, Tree  # noqa: E402
from cambio_env.envs.openspiel.nodes import Ask, Draw  # noqa: E402


def kind(card):
    return KINDS[FACE_NAMES.index(card) // NUM_SUITS] if card in FACE_NAMES else card


def history_by_kind(game, seat):
    return tuple(replace(event, card=kind(event.card)) for event in game.history(seat))


def deal_cards(state, cards, stock):
    """Give chance these cards, checking its odds against the cards that `Game` could have given."""
    for card in cards:
        assert odds(state) == {f"card {name}": count / len(stock) for name, count in Counter(map(kind, stock)).items()}
        state.apply_action(state.string_to_action(f"card {kind(card)}"))
        stock.remove(card)


def mirrored(spiel, game, rng):
    """Play `game` on its own luck, and yield the OpenSpiel state that follows it, at each decision and the end."""
    lead = next(event.seat for event in game.history(0) if event.kind == "lead")
    dealt = [card for hand in game.hands for card in hand if card] + game.view(0).pile
    state = after(spiel, f"seat {lead}")
    deal_cards(state, dealt, dealt + deck_of(game))
    while not game.is_over:
        if len(seats := game.askable()) > 1:
            assert odds(state) == {f"seat {seat}": 1 / len(seats) for seat in seats}
            state.apply_action(state.string_to_action(f"seat {game.current_player}"))
        yield state
        mirror_move(state, game, lively_move(game, rng))
    yield state


def mirror_move(state, game, move):
    seat, deck, pile, hands = game.current_player, deck_of(game), game.view(0).pile, game.hands
    game.play(move)
    state.apply_action(game.action_id(move))
    drawn = [game.held] if move == "draw" else []
    if move.startswith("snap"):
        drawn = [new for old, new in zip(hands[seat], game.hands[seat], strict=True) if new and not old]
    in_deck = len(deck)
    deal_cards(state, drawn[:in_deck], deck)
    deal_cards(state, drawn[in_deck:], pile[:-1])


@pytest.mark.parametrize("snap_mask", ["all", "remembered"])
@pytest.mark.parametrize(
    ("rules", "players"),
    [
        ("tiny", 2),
        (Rules.preset("tiny", counts=only({"A": 3, "4": 3, "7": 2})), 3),
        *((rules, players) for rules in ("standard", "stick") for players in (2, 3, 6)),
        ("cabo", 3),
        ("call-after-turn", 2),
    ],
)
def test_passes_random_sim_test(load, rules, players, snap_mask):
    pyspiel.random_sim_test(load(rules, players, snap_mask), num_sims=3, serialize=True, verbose=False)


@pytest.mark.parametrize("seed", range(40))
def test_same_game_odds_and_returns_as_game(load, seed):
    rng, snap_mask = random.Random(seed), "remembered" if seed % 4 == 3 else "all"
    presets = [("tiny", 2), ("standard", 2), ("stick", 3), ("standard", 4), (SNAPPY, 2), ("cabo", 2)]
    rules, players = presets[seed] if seed < len(presets) else house_rules(rng)
    spiel, game = load(rules, players, snap_mask), Game(rules, players, seed, snap_mask=snap_mask)
    for state in mirrored(spiel, game, rng):
        assert [state.action_to_string(action) for action in state.legal_actions()] == game.legal_moves()
        assert game.is_over or state.current_player() == game.current_player
        for seat in range(players):
            assert state.observation_tensor(seat) == game.observe(seat)["observation"].tolist()
    others = [np.delete(game.totals, seat).mean() for seat in range(players)]
    assert state.is_terminal()
    assert state.returns() == pytest.approx(np.subtract(others, game.totals), abs=1e-12)
    assert spiel.min_utility() <= min(state.returns()) <= max(state.returns()) <= spiel.max_utility()
    assert sum(step.player >= 0 for step in state.full_history()) <= spiel.max_game_length()


def test_a_forfeit_runs_from_the_deck_into_the_reshuffled_pile(load):
    turn = "draw, card {}, discard, seat 0, pass, pass"
    script = ["seat 0, card A, card 2, card 3, seat 0, pass, pass", *map(turn.format, "233"), "draw, card 2, discard"]
    state = after(load(SNAPPY), ", ".join(script) + ", seat 0, snap 0.0")
    assert odds(state) == {"card A": 1}
    state.apply_action(state.string_to_action("card A"))
    assert odds(state) == {"card 2": 1 / 4, "card 3": 3 / 4}


def test_nobody_sees_who_is_asked_or_which_card_is_coming(load):
    game, deal = load(SNAPPY), "seat 0, card A, card 2, card 3"
    unasked, asked, passed = (after(game, deal + more) for more in ("", ", seat 1", ", seat 1, pass"))
    assert isinstance(unasked.node, Ask)
    assert unasked.information_state_string(0) == asked.information_state_string(0)
    assert unasked.observation_string(0) == asked.observation_string(0)
    assert unasked.observation_string(1) == passed.observation_string(1)
    assert passed.information_state_string(0) == after(game, deal + ", seat 0").information_state_string(0)
    drawing = after(game, deal + ", seat 1, pass, pass, draw")
    assert isinstance(drawing.node, Draw)
    assert {drawing.child(card).information_state_string(1) for card in drawing.legal_actions()} == {
        "seat 1; 1 dealt 1.0 =?; 0 dealt 0.0 =2; starter =3; 1 lead; 0 pass; 1 draw =?"
    }


def test_information_state_in_words(load):
    state = after(load("tiny"), TINY_DEAL + ", draw, card A, swap 0, draw, card 7, discard, look 0.0")
    assert [state.information_state_string(seat) for seat in (0, 1)] == [
        "seat 0; 0 dealt 0.1 =A; 1 dealt 1.1 =?; starter =7; 0 lead; 0 draw =A; 0 swap 0.0 =7; "
        "reshuffle; 1 draw =?; 1 discard =7; 1 look 1.0 =?; decide turn",
        "seat 1; 1 dealt 1.1 =?; 0 dealt 0.1 =4; starter =7; 1 lead; 1 draw =?; 1 swap 1.0 =7; "
        "reshuffle; 0 draw =7; 0 discard =7; 0 look 0.0 =4",
    ]


@pytest.mark.parametrize(
    ("rules", "snap_mask"),
    [("tiny", "all"), *((SNAPPY.replace(max_turns=1, snap_sheds=True), mask) for mask in ("all", "remembered"))],
)
def test_information_states_are_the_histories_no_more_and_no_less(load, rules, snap_mask):
    spiel, pairs, visits = load(rules, 2, snap_mask), set(), 0
    for seed in range(120):
        game = Game(rules, 2, seed, snap_mask=snap_mask)
        for state in mirrored(spiel, game, random.Random(seed)):
            for seat in (0, 1):
                deciding = game.phase if seat == game.current_player else Phase.OVER
                known = seat, history_by_kind(game, seat), deciding
                pairs.add((state.information_state_string(seat), known, game.observe(seat)["observation"].tobytes()))
                visits += 1
    assert len({text for text, _, _ in pairs}) == len({known for _, known, _ in pairs}) == len(pairs) < visits


def test_perfect_recall_over_a_whole_tree(load):
    """An information state fixes the seat's own earlier information states and actions."""
    rules = MICRO.replace(snap="any", max_hand=2, counts=only({"A": 5, "7": 1}))
    seen, waiting = {}, [(load(rules, 2, "remembered").new_initial_state(), ((), ()))]
    while waiting:
        state, pasts = waiting.pop()
        seat = state.current_player()
        if seat >= 0:
            text, facts = state.information_state_string(), (pasts[seat], state.legal_actions())
            assert seen.setdefault(text, facts) == facts
        for action in state.legal_actions():
            longer = tuple((*past, (text, action)) if other == seat else past for other, past in enumerate(pasts))
            waiting.append((state.child(action), longer))
    assert any(text.endswith("decide snap") for text in seen)


def test_the_playthrough_generator_runs_and_repeats_itself():
    lines = generate_playthrough.playthrough_lines("cambio(rules=tiny)", seed=0)
    assert lines == generate_playthrough.playthrough_lines("cambio(rules=tiny)", seed=0)
    assert "IsTerminal() = True" in lines
    assert "GameType.provides_information_state_tensor = True" in lines
    assert not [line for line in lines if line.startswith("PublicObservation")]


def test_there_is_no_observer_of_private_information_alone(load):
    private, usual = (pyspiel.IIGObservationType(public_info=public, perfect_recall=False) for public in (False, True))
    assert (load("tiny").make_py_observer(private), load("tiny").make_observer(private, {})) == (None, None)
    assert load("tiny").make_observer(usual, {}) is not None


@pytest.mark.parametrize("seed", range(16))
def test_a_resampled_state_looks_the_same_to_the_seat(load, seed):
    rng, snap_mask = random.Random(seed), "remembered" if seed % 2 else "all"
    rules, players = (SNAPPY.replace(max_turns=6), 2) if seed < 4 else house_rules(rng)
    states = mirrored(load(rules, players, snap_mask), Game(rules, players, seed, snap_mask=snap_mask), rng)
    for state in rng.choices([state.clone() for state in states], k=5):
        seat = rng.randrange(players)
        twin = state.resample_from_infostate(seat, rng.random)
        for told in ("information_state_string", "observation_tensor"):
            assert getattr(twin, told)(seat) == getattr(state, told)(seat)
        assert twin.current_player() == state.current_player()


def test_a_resampled_state_owes_nothing_to_what_is_hidden(load):
    game = load(SNAPPY)
    one = after(game, "seat 0, card A, card 2, card 3, seat 1, pass")
    other = after(game, "seat 0, card A, card 3, card 3, seat 0")
    drawn = [
        Counter(str(state.resample_from_infostate(0, random.Random(seed).random)) for seed in range(300))
        for state in (one, other)
    ]
    assert drawn[0] == drawn[1]
    expected = {
        f"seat 0, card A, card {kind}, card 3, {order}": count / 12
        for kind, count in {"A": 1, "2": 3, "3": 2}.items()
        for order in ("seat 0", "seat 1, pass")
    }
    assert {history: count / 300 for history, count in drawn[0].items()} == pytest.approx(expected, abs=0.07)


def test_ismcts_keeps_an_ace_in_place_of_a_seven(load):
    game, rng = load("tiny"), np.random.RandomState(0)
    state = after(game, "seat 1, card 4, card 7, card 4, card A, card 7, call, draw, card A")
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(random_state=rng), 5, 100, random_state=rng)
    assert state.action_to_string(max(bot.get_policy(state), key=lambda pair: pair[1])[0]) == "swap 1"


def test_copies_go_their_own_way(load):
    state = after(load("tiny"), TINY_DEAL)
    for twin in (state.clone(), copy.copy(state), copy.deepcopy(state), pickle.loads(pickle.dumps(state))):
        twin.apply_action(twin.string_to_action("call"))
        assert (str(twin), str(state)) == (TINY_DEAL + ", call", TINY_DEAL)
        assert (twin.current_player(), state.current_player()) == (1, 0)
    assert pickle.loads(pickle.dumps(load("stick", 3))).setup == load("stick", 3).setup


@pytest.mark.parametrize("name", ["plain.toml", "a,b=(c).toml"])
def test_a_game_does_not_need_its_rule_file_again(name, tmp_path):
    file = tmp_path / name
    file.write_text('preset = "tiny"\nmax_turns = 3\n')
    game = pyspiel.load_game("cambio", {"rules": str(file)})
    rules, state = Rules.from_file(file), after(game, TINY_DEAL)
    for change in (lambda: file.write_text("max_turns = 9\n"), file.unlink):
        change()
        stored = pyspiel.deserialize_game_and_state(pyspiel.serialize_game_and_state(game, state))[1]
        for twin in (copy.deepcopy(state), pickle.loads(pickle.dumps(state)), stored):
            assert (str(twin), twin.get_game().setup.rules) == (TINY_DEAL, rules)
        assert pickle.loads(pickle.dumps(game)).setup.rules == pyspiel.load_game(str(game)).setup.rules == rules


def test_bad_input_is_named(load):
    with pytest.raises(CambioError, match="Did you mean 'tiny'"):
        load("tinny")
    with pytest.raises(CambioError, match="3 players with max_hand 2 need 8"):
        load("tiny", 3)
    with pytest.raises(CambioError, match="a chance node cannot be resampled"):
        load("tiny").new_initial_state().resample_from_infostate(0, random.random)
    with pytest.raises(CambioError, match="over 100 nodes"):
        Tree(load("standard"), max_nodes=100)
    for script, action in [(TINY_DEAL, 1), (TINY_DEAL + ", draw", KINDS.index("7"))]:
        state = after(load("tiny"), script)
        with pytest.raises(IllegalMove, match="not legal here"):
            state.apply_action(action)
        assert str(state) == script


def test_a_missing_extra_is_one_line():
    code = "import sys; sys.modules['pyspiel'] = None; import cambio_env.envs.openspiel"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert error.endswith("this needs pyspiel: install cambio-env with its extra, as cambio-env[openspiel]\n")


def test_policies_keep_their_probabilities(load):
    game = load("tiny")
    state, network = after(game, TINY_DEAL), load_policy(Leaning())
    assert OpenSpielPolicy(game, "random").action_probabilities(state) == {0: 0.5, 2: 0.5}
    assert OpenSpielPolicy(game, network).action_probabilities(state) == pytest.approx({0: 0.25, 2: 0.75})
    network.deterministic = True
    assert OpenSpielPolicy(game, network).action_probabilities(state) == {0: 0, 2: 1}


@pytest.mark.parametrize("name", ["greedy", "counter"])
def test_heuristics_play_as_in_game(load, name):
    spiel, game = load("tiny"), Game("tiny", seed=1)
    ours, theirs = load_policy(name, "tiny"), OpenSpielPolicy(spiel, name)
    for state in mirrored(spiel, game, random.Random(1)):
        if not game.is_over:
            assert theirs.action_probabilities(state)[ours.act(game.observe(game.current_player))] == 1


def test_other_policies_answer_once_and_keep_no_state(load):
    game = load("tiny")
    policy, alike = OpenSpielPolicy(game, Fickle()), "seat 0, card 4, card A, card 7, card 4, card 7"
    assert [policy.action_probabilities(after(game, deal)) for deal in (TINY_DEAL, alike)] == [{0: 0, 2: 1}] * 2
    with pytest.raises(CambioError, match="only for the seat that is to move"):
        policy.action_probabilities(game.new_initial_state())
    with pytest.raises(CambioError, match="Remembering keeps state"):
        OpenSpielPolicy(game, Remembering())
