"""The move review: exact values where the game has them, no use of hidden cards, and a flaw charged at its cost."""

import html
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cambio_env import CambioError, Game, Phase, Policy, evaluate, load_policy, review, review_game, write_report
from cambio_env.agents.search import lookahead
from cambio_env.evaluation.review import regret
from cambio_env.evaluation.review.findings import KINDS, Verdict
from scripts.review_check import Flawed
from tests.command import cambio
from tests.helpers import DATA, lively_move, play, random_game, short_practice, table
from tests.players import Broken

QUICK = {"reference": "counter", "effort": 0.05}


def test_a_last_move_is_charged_what_it_costs():
    """With nothing at stake in the call, keeping the Joker in place of the Queen is worth just 10 points."""
    game = table("2S QS | AH 2H", "6C JK", snap="off", first_player=1, call_won_points=0, call_lost_points=0)
    found = review_game(play(game, "call, draw, discard"), 0, **QUICK)
    assert found.moves == [
        Verdict(1, 0, "turn", "draw", "draw", 0, (0, 0)),
        Verdict(2, 0, "drawn", "discard", "swap 1", 10, (10, 10)),
    ]
    assert found.costs[0]["drawn"] == (1, 1, 10, (10, 10))
    assert found.costs[0]["total"] == (2, 1, 10, (10, 10))
    assert [each.verdict for each in found.worst] == found.moves[1:]
    assert str(found).splitlines()[4:15] == [
        "                         decisions  disputed    points lost",
        "draw, take or call            1.00      0.00   +0.00 ± 0.00",
        "the drawn or taken card       1.00      1.00  +10.00 ± 0.00",
        "all                           2.00      1.00  +10.00 ± 0.00",
        "",
        "Its worst moves",
        "Each has the position as the mover knew it.",
        'In them, "you" is seat 0, and Player 1 is seat 1.',
        "",
        "1. Move 3: Discard. Better: Swap into your slot 1, by 10.0 ± 0.0 points.",
        "    Your hand, worth 12:",
    ]
    assert "Held by you: a Joker (worth 0)." in found.worst[0].position


def test_a_wild_snap_is_valued_though_the_reference_would_never_make_it():
    game = play(table("2S 3S | AH 2H", "6C 5C"), "0: snap 0.1")
    (verdict,) = review_game(game, 0, reference="counter", effort=0.5, worst=0).moves
    assert verdict[:5] == (0, 0, "snap", "snap 0.1", "pass")
    assert verdict.points_lost_ci[0] > 0


def test_the_hidden_cards_change_no_value():
    def verdicts(hands, deck):
        game = play(table(hands, deck, opening_peek=2), "draw, discard, close, draw, discard, close, call")
        return review_game(game, 0, **QUICK).to_dict()

    found = verdicts("AS JK 4S 9S | KH KD AH JK", "6C 2C 3C 2H")
    assert found["seats"][0]["costs"]["total"]["disputed"] == 2
    assert verdicts("QS JS 4S 9S | QH JH KC 10H", "6C 2C 3C QD") == found
    assert verdicts("AS JK 3S 9S | KH KD AH JK", "6C 2C 3C 2H") != found  # a card that it has seen does


@short_practice
@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_every_move_of_any_game_gets_a_verdict(seed):
    game, rng = random_game(seed, forget=0.2 * (seed % 2))
    for _ in range(25):
        if not game.is_over:
            game.play(lively_move(game, rng))
    record = game.record()
    found = review_game(record, reference="greedy", effort=0.001, worst=0)
    assert [(v.move, v.seat, v.played) for v in found.moves] == [
        (index, move["seat"], move["move"]) for index, move in enumerate(json.loads(record)["moves"])
    ]
    for verdict in found.moves:
        assert verdict.better in Game.replay(record, verdict.move).legal_moves()
        assert verdict.better != verdict.played or verdict.points_lost == 0
    for seat, costs in found.costs.items():
        assert costs["total"].points_lost == pytest.approx(sum(v.points_lost for v in found.moves if v.seat == seat))


@pytest.mark.parametrize("subject", ["policy", "record"])
def test_the_worst_moves_are_in_order_and_not_valued_by_the_samples_that_chose_them(monkeypatch, subject):
    """Every move is given pure noise for its samples, of which those that were chosen would average 0.5 or more."""
    rng, record = np.random.default_rng(0), review("random", deals=2, worst=1, **QUICK).worst[0].record
    monkeypatch.setattr(regret.Regret, "sample", lambda _, disputed, *__, **___: rng.normal(size=(len(disputed), 2)))
    call, given = (review, ("random", None, 2, 2)) if subject == "policy" else (review_game, (record,))
    lists = [[each.verdict.points_lost for each in call(*given, **QUICK).worst] for _ in range(60)]
    assert all(costs == sorted(costs, reverse=True) for costs in lists)
    costs = np.concatenate(lists)
    assert (len(costs) > 60, costs.mean()) == (True, pytest.approx(0, abs=0.2))


def test_a_compact_policy_can_be_the_reference():
    class Last(Policy):
        obs_type = "compact"

        def act_batch(self, observations, masks):
            return masks.sum(axis=1) - 1

    options = {"reference": Last(), "effort": 0.01, "deals": 5, "worst": 0}
    assert review(Last(), **options).costs["total"][1:] == (0, 0, (0, 0))
    game = table("2S QS | AH 2H", "6C JK", snap="off", first_player=1, call_won_points=0, call_lost_points=0)
    verdict = review_game(play(game, "call, draw, discard"), 0, reference=Last(), effort=0.01).moves[-1]
    assert verdict[3:] == ("discard", "swap 0", 2, (2, 2))  # the last on offer is the best card that it holds


def test_the_rates_of_forgetting_turn_with_the_seat_that_is_reviewed(monkeypatch):
    """In a guessed game the mover is seat 0."""
    rates, play_out = set(), lookahead.play_out

    def spy(table, moves):
        rates.update(map(tuple, table.games.states["options"]["forget"][:, :3].tolist()))
        return play_out(table, moves)

    monkeypatch.setattr(lookahead, "play_out", spy)
    game = table("2S 3S | 2H 3H | 2D 3D", "QC JK", snap="off", first_player=1, forget=[0.0, 0.5, 1.0])
    review_game(play(game, "draw, discard"), **QUICK)
    assert rates == {(0.5, 1, 0)}


def test_a_reference_that_draws_no_lots_reviews_itself_at_zero():
    found = review("counter", deals=20, **QUICK)
    assert {cost[1:] for cost in found.costs.values()} == {(0, 0, (0, 0))}
    assert (found.worst, found.result) == ([], evaluate("counter", deals=20))


def test_the_champion_disputes_few_of_its_own_moves():
    total = review("champion-v1", reference="champion-v1", deals=30, effort=0.01, worst=0).costs["total"]
    assert 0 < total.disputed < 0.03 * total.decisions
    assert total.points_lost_ci[0] < 0 < total.points_lost_ci[1]


@pytest.mark.parametrize("phase", [Phase.SNAP, Phase.KING])
def test_a_planted_flaw_is_charged_in_its_kind_at_about_its_cost(phase):
    flawed = Flawed(load_policy("counter"), phase)
    costs = review(flawed, reference="counter", deals=300, effort=0.1, worst=0).costs
    assert [kind for kind in KINDS if costs[kind].disputed] == [phase]
    (*_, charged, (low, high)), true = costs[phase], -evaluate(flawed, deals=2000).margin
    assert low > charged / 2  # or the next line would prove little
    assert low < true < high * 1.15  # guessed cards charge a little less than the true ones would


def test_the_worst_moves_are_saved_to_open_at_the_move(tmp_path):
    found = review("greedy", num_players=3, deals=5, forget=[0.3, 0.0], worst=3, save_games=tmp_path / "new", **QUICK)
    assert found.saved == sorted((tmp_path / "new").iterdir())
    assert len(found.saved) == 3
    for path, (verdict, position, _) in zip(found.saved, found.worst, strict=True):
        record = json.loads(path.read_text())
        assert (record["focus_move"], record["focus_seat"]) == verdict[:2]
        assert (record["players"][verdict.seat], record["forget"][verdict.seat]) == ("greedy", 0.3)
        assert record["moves"][verdict.move]["move"] == verdict.played
        game = Game.replay(record, verdict.move)
        assert position in game.describe(verdict.seat)
        assert game.action_name(load_policy("counter", num_players=3).act(game.observe(verdict.seat))) == verdict.better


def test_blocks_add_up(monkeypatch):
    def counts():
        shown = []
        found = review("greedy", deals=6, worst=2, progress=lambda *done: shown.append(done), **QUICK)
        assert (sorted(shown), shown[-1], len(found.worst)) == (shown, (6, 6), 2)
        return {kind: cost[:2] for kind, cost in found.costs.items()}

    whole = counts()
    monkeypatch.setattr("cambio_env.evaluation.block.BLOCK", 4)
    assert counts() == whole


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "search"}, "a review cannot roll out with search"),
        ({"reference": "champion-memory-v1"}, "which keeps state"),
        ({"reference": Broken()}, "policy Broken failed: KeyError"),
        ({"effort": 0}, "effort must be above 0 and at most 100, not 0"),
        ({"effort": float("nan")}, "effort must be above 0"),
        ({"effort": "high"}, "effort must be a number"),
        ({"worst": 100}, "worst must be from 0 to 99"),
        ({"save_games": DATA}, "is not empty"),
    ],
)
def test_bad_arguments(options, message):
    game = play(Game(seed=0), "draw")
    for call in (
        lambda **given: review("greedy", "greedy", deals=2, **given),
        lambda **given: review_game(game.record(), **given),
    ):
        with pytest.raises(CambioError, match=message):
            call(**QUICK | options)


def test_the_command_reviews_a_policy_and_then_a_game_that_it_saved(tmp_path):
    options = "--reference", "counter", "--effort", 0.05, "--worst", 1
    ran = cambio("review", "greedy", "--deals", 5, *options, "--save-games", tmp_path, "--json")
    expected = review("greedy", deals=5, worst=1, **QUICK)
    assert json.loads(ran.out) == json.loads(json.dumps(expected.to_dict()))
    (path,), verdict = tmp_path.iterdir(), expected.worst[0].verdict
    assert ran.err.startswith(f"Saved the worst mistakes in {tmp_path}: mistake-01-seat-{verdict.seat}.json.")
    found = json.loads(cambio("review", path, *options, "--json").out)
    assert {move["seat"] for move in found["moves"]} == {verdict.seat}
    assert list(verdict[:5]) in [list(move.values())[:5] for move in found["moves"]]
    other = cambio("review", path, *options, "--seat", 1 - verdict.seat).out
    assert other.startswith(
        "One round, 2 players, standard rules.\n\n"
        f"Points lost by seat {1 - verdict.seat} (counter)\nA decision is disputed if counter would"
    )


def test_the_reports_hold_the_costs_and_the_worst_moves(tmp_path):
    of_policy = review("greedy", deals=5, worst=1, **QUICK)
    record = json.loads(of_policy.worst[0].record) | {"players": ["<script>"] * 2}
    of_game = review_game(record, record["focus_seat"], worst=1, **QUICK)
    for found, costs in ((of_policy, of_policy.costs), (of_game, of_game.costs[record["focus_seat"]])):
        write_report(found, tmp_path / "report.html")
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert f"<b>{costs['total'].points_lost:+.2f}</b> <small>±" in page
        verdict, position, _ = found.worst[0]
        assert f"<summary>1. Move {verdict.move + 1}: {found.worst[0].in_words()[0]}. " in html.unescape(page)
        assert "<pre>" + position.replace("\n\n", "\n") in html.unescape(page)
        assert "<script" not in page
