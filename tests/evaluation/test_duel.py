"""`evaluate`: duplicate deals, exact figures, and no cover for a failing policy."""

import itertools
import json
import statistics
import tracemalloc

import pytest

from cambio_env import CambioError, Game, Policy, PolicyError, Rules, evaluate, load_policy
from cambio_env.evaluation.behaviour import rates
from cambio_env.evaluation.block import seating_orders
from tests.command import cambio
from tests.helpers import DATA
from tests.players import Apart, Broken, Caller, Cheat, Idler


def by_hand(clockwise, rules, deal_seed, match):
    """One deal's mean margin and win share for the first of these policies, through `Game`."""
    margins, shares, players = [], [], len(clockwise)
    for seat in range(players):
        game = Game(rules, players, deal_seed)
        while True:
            while not game.is_over:
                game.play(clockwise[game.current_player - seat].act(game.observe(game.current_player)))
            if not match or game.match_is_over:
                break
            game = game.next_round()
        winners = [s for s, total in enumerate(game.totals) if total == min(game.totals)] if match else game.winners
        margins.append((sum(game.totals) - game.totals[seat]) / (players - 1) - game.totals[seat])
        shares.append((seat in winners) / len(winners))
    return statistics.fmean(margins), statistics.fmean(shares)


@pytest.mark.parametrize(
    ("rules", "players", "episode"), [("standard", 2, "round"), ("stick", 3, "round"), ("stick", 2, "match")]
)
def test_the_figures_are_those_of_each_deal_played_from_every_seat(rules, players, episode):
    pair = [load_policy(name, rules, players) for name in ("counter", "greedy")]
    deals = [
        by_hand(pair[:1] + pair[1:] * (players - 1), rules, 5 * 2**32 + deal, episode == "match") for deal in range(10)
    ]
    margins, shares = zip(*deals, strict=True)
    reach = 2.262157 * statistics.stdev(margins) / 10**0.5
    result = evaluate("counter", "greedy", players, 10, 5, rules=rules, episode=episode)
    assert result.margin == pytest.approx(statistics.fmean(margins))
    assert result.margin_ci == pytest.approx((result.margin - reach, result.margin + reach))
    assert result.win_rate == pytest.approx(statistics.fmean(shares))


def test_a_mixed_table_changes_its_order_with_each_deal():
    counter, greedy, caller = load_policy("counter", num_players=3), load_policy("greedy", num_players=3), Caller()
    orders = [counter, greedy, caller], [counter, caller, greedy]
    margins, shares = zip(*(by_hand(orders[deal % 2], "standard", deal, False) for deal in range(6)), strict=True)
    result = evaluate("counter", ["greedy", caller], deals=6)
    assert (result.margin, result.win_rate) == pytest.approx((statistics.fmean(margins), statistics.fmean(shares)))
    assert str(result).startswith("counter against greedy + Caller, 3 players, 6 deals")
    ran = cambio("eval", "counter", "--against", "greedy", "--against", "tests.players:Caller", "--deals", 6, "--json")
    found = json.loads(ran.out)
    assert (found["margin"], found["opponents"]) == (result.margin, ["greedy", "tests.players:Caller"])


@pytest.mark.parametrize("players", range(2, 7))
def test_the_orders_of_a_mixed_table_are_fair(players):
    orders, others = seating_orders(players), list(range(1, players))
    assert sorted(map(tuple, orders)) == [(0, *order) for order in itertools.permutations(others)]
    for run in orders[:, 1:].reshape(-1, players - 1, players - 1):
        assert [sorted(place) for place in run.T] == [others] * (players - 1)


def test_a_list_of_one_policy_is_that_policy():
    assert evaluate("greedy", ["random", "random"], deals=4) == evaluate("greedy", "random", 3, 4)


def test_at_a_mixed_table_names_and_rates_follow_their_players(tmp_path):
    rates = {"random": 0.1, "counter": 0.2, "greedy": 0.3}
    saved = evaluate("random", ["counter", "greedy"], deals=4, forget=[*rates.values()], save_games=tmp_path).saved
    records = [json.loads(path.read_text()) for path in saved]
    assert [dict(zip(record["players"], record["forget"], strict=True)) for record in records] == [rates] * 10
    assert {record["players"][record["focus_seat"] - 1] for record in records} == {"counter", "greedy"}


@pytest.mark.parametrize("players", [2, 3, 6])
def test_rotation_cancels_the_luck_of_the_seats(players):
    result = evaluate("counter", "counter", players, 50)
    assert (result.margin, *result.margin_ci) == pytest.approx((0, 0, 0), abs=1e-9)
    assert result.win_rate == pytest.approx(1 / players)


def test_the_seed_decides_the_result():
    policy = load_policy("random")
    first, again, other = (evaluate(policy, "random", deals=50, seed=seed).to_dict() for seed in (1, 1, 2))
    assert first == again
    assert first["margin"] != other["margin"]


@pytest.mark.parametrize(
    ("policy", "message"),
    [(Cheat(), "policy Cheat chose an illegal action: 0"), (Broken(), "policy Broken failed: KeyError")],
)
def test_a_failing_policy_stops_the_evaluation_from_either_side(policy, message):
    for pair in ((policy, "greedy"), ("greedy", policy)):
        with pytest.raises(PolicyError, match=message):
            evaluate(*pair, deals=5)


@pytest.mark.parametrize("answer", [None, 1.0, "draw", -1, 77, 2**70, [0, 0]])
def test_an_answer_that_is_no_action_is_blamed_on_the_policy(answer):
    class Odd:
        def act(self, observed):
            return answer

    with pytest.raises(PolicyError, match="policy Odd"):
        evaluate(Odd(), deals=2)


def test_a_policy_with_a_memory_is_reset_and_sees_one_seat_of_one_game_at_a_time():
    episodes = []

    class Remembering(Policy):
        def reset(self):
            self.turns = []
            episodes.append(self.turns)

        def act(self, observed):
            self.turns.append(int(observed["action_mask"].argmax()))
            return Idler().act(observed)

    rules, same = Rules(snap="off", max_turns=2, powers=dict.fromkeys(Rules().powers, "none")), Remembering()
    result = evaluate(same, same, 3, 4, rules=rules)
    assert episodes == [[0, 3, 0, 3]] * (4 * 3 * 3)
    assert result.margin == pytest.approx(0)


def test_style_counts_what_each_side_did():
    result = evaluate(
        Caller(), Idler(), deals=20, rules=Rules(hand_size=1, opening_peek=1, values=dict.fromkeys(Rules().values, 3))
    )
    caller, idler = result.score.styles
    assert rates(caller.counts, 2) == {
        "exchanges": 0,
        "turns_per_round": 2.5,
        "capped_rounds": 0,
        "call_rate": 1,
        "call_success": 0,
        "call_turn": 0.75,
        "right_snaps": 0,
        "wrong_snaps": 0,
        "power_use": None,
    }
    assert (caller.turns[:2], caller.hand_totals[:2]) == ([40, 0], [120, 0])
    assert (idler.turns[:3], idler.counts["calls"], idler.counts["powers_used"]) == ([40, 20, 0], 0, 0)
    assert (result.margin, result.win_rate) == (-10, 0)


def test_the_number_of_workers_changes_nothing(tmp_path):
    command = ["eval", "random", "--against", "tests.players:Caller", "--against", "greedy", "--deals", 1100, "--json"]
    one, two = (cambio(*command, "--workers", count, "--save-games", tmp_path / str(count)).out for count in (1, 2))
    assert (json.loads(one)["deals"], one) == (1100, two)
    saved = [[path.read_text() for path in sorted((tmp_path / count).iterdir())] for count in "12"]
    assert (len(saved[0]), saved[0]) == (10, saved[1])


def test_workers_are_other_processes():
    assert evaluate(Apart(), deals=2, workers=2).score == evaluate(Idler(), deals=2).score


def test_memory_does_not_grow_with_the_deals():
    def peak(deals):
        tracemalloc.start()
        evaluate("greedy", "greedy", deals=deals, rules=Rules(max_turns=1))
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    peak(2)
    assert peak(20_000) < peak(2000) * 1.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"deals": 1}, "deals must be from 2"),
        ({"workers": 0}, "workers must be from 1"),
        ({"seed": 2**32}, "seed must be from 0"),
        ({"against": []}, "the number of opponents must be from 1 to 5, not 0"),
        ({"against": ["greedy"], "num_players": 3}, "3 players need one opponent for each other seat: 2, not 1"),
    ],
)
def test_limits(options, message):
    with pytest.raises(CambioError, match=message):
        evaluate("greedy", **options)


def test_the_worst_losses_are_kept_as_records(tmp_path):
    ran = cambio("eval", "greedy", "--deals", 30, "--save-games", tmp_path / "lost")
    paths = sorted((tmp_path / "lost").iterdir())
    assert ran.code == 0
    assert f"in {tmp_path / 'lost'}: 10 records, {paths[0].name} to {paths[-1].name}." in ran.err
    seats = [int(path.stem[-1]) for path in paths]
    for seat, record in zip(seats, (json.loads(path.read_text()) for path in paths), strict=True):
        assert (record["focus_seat"], record["players"][seat], record["players"][1 - seat]) == (
            seat,
            "greedy",
            "counter",
        )
    scores = [Game.replay(path.read_text()).scores for path in paths]
    pair, all_margins = [load_policy("greedy"), load_policy("counter")], []
    for deal in range(30):
        for seat in range(2):
            game = Game(seed=deal)
            while not game.is_over:
                game.play(pair[game.current_player != seat].act(game.observe(game.current_player)))
            all_margins.append(game.scores[1 - seat] - game.scores[seat])
    assert [score[1 - seat] - score[seat] for score, seat in zip(scores, seats, strict=True)] == sorted(all_margins)[
        :10
    ]
    assert "is not empty" in cambio("eval", "greedy", "--deals", 30, "--save-games", tmp_path / "lost").err


@pytest.mark.parametrize(
    ("file", "arguments"),
    [
        ("result_v1.json", "--against greedy --deals 20 --seed 3"),
        ("result_v1_mixed.json", "--against greedy --against counter --deals 4 --rules cabo --forget 0.1"),
    ],
)
def test_the_json_has_all_that_a_stored_result_has_and_always_the_same_keys(file, arguments):
    printed = json.loads(cambio("eval", "counter", *arguments.split(), "--json").out)
    stored = json.loads((DATA / file).read_text())
    assert printed.keys() == stored.keys() | {
        "opponents",
        "forget",
        "text_counts",
        "notes",
        "package_version",
        "identities",
        "deterministic",
    }
    assert Rules(**printed["rules"]) == Rules(**stored.pop("rules"))
    assert printed["rules"].keys() == Rules.model_fields.keys()
    assert {name: printed[name] for name in stored} == {name: pytest.approx(value) for name, value in stored.items()}


def test_a_failure_to_reseed_names_the_policy():
    policy = Caller()
    policy.reseed = lambda seed: 1 / 0
    with pytest.raises(PolicyError, match="policy Caller failed in reseed: ZeroDivisionError"):
        evaluate(policy, deals=2)
