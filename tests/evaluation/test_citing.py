"""A result says which release measured which players, and gives each deal's margin on request."""

import hashlib
import json
import statistics
from pathlib import Path

import pytest
import torch

from cambio_env import (
    CambioError,
    Game,
    __version__,
    evaluate,
    export_policy,
    load_policy,
    review,
    review_game,
    tournament,
    write_report,
)
from tests import players
from tests.command import cambio
from tests.helpers import DATA, play
from tests.players import Caller

QUICK = {"effort": 0.01, "worst": 0}

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def sha256(path):
    return f"sha256:{hashlib.sha256(Path(path).read_bytes()).hexdigest()}"


@pytest.mark.parametrize(
    ("policy", "identity"),
    [
        ("greedy", "greedy"),
        ("Champion", "champion-v3"),
        ("champion-v1", "champion-v1"),
        ("search:greedy", "search:greedy"),
        ({"champion": 2, "random": 0.5}, '{"champion-v3": 2, "random": 0.5}'),
        (DATA / "policy_v1.onnx", sha256(DATA / "policy_v1.onnx")),
        (DATA / "run_own_code", sha256(DATA / "run_own_code/policy.onnx")),
        (DATA / "sb3_mlp.zip", sha256(DATA / "sb3_mlp.zip")),
        ("tests.players:Caller", sha256(players.__file__)),
        (Caller(), None),
        ({Caller(): 1, "random": 1}, None),
    ],
)
def test_a_player_is_recorded_by_its_versioned_name_or_its_files_hash(policy, identity):
    result = evaluate(policy, "random", deals=2)
    assert result.to_dict()["identities"] == {result.policy: identity, "random": "random"}
    assert (result.rows()[0]["policy_id"], result.reversed().rows()[0]["against_id"]) == (identity, identity)


def test_a_file_that_has_an_alias_for_its_name_is_known_by_its_hash():
    Path("champion").write_bytes((DATA / "policy_v1.onnx").read_bytes())
    result = evaluate(Path("champion"), deals=2)
    assert str(result).startswith(f"champion ({sha256('champion')[:19]}) against counter, 2 players")


@pytest.mark.parametrize(
    "measure",
    [
        lambda: evaluate("greedy", ["random", "champion"], deals=2),
        lambda: tournament(["greedy", "champion"], deals=2, workers=1),
        lambda: review("greedy", "random", deals=2, **QUICK),
        lambda: review_game(play(Game(seed=0), "draw"), **QUICK),
    ],
)
def test_every_form_of_a_result_names_the_release_and_what_the_alias_stood_for(measure):
    found = measure()
    write_report(found, "report.html")
    page, fields, row = Path("report.html").read_text(encoding="utf-8"), found.to_dict(), found.rows()[0]
    assert (fields["package_version"], row["package_version"]) == (__version__, __version__)
    assert fields["identities"]["champion"] == "champion-v3"
    assert f"<footer>Written by cambio-env {__version__}</footer>" in page
    assert ("champion: champion-v3\n" in page, "champion-v3" in str(found), "champion-v3" in str(row)) == (True,) * 3


def test_a_policy_file_names_the_release_that_wrote_it():
    export_policy(torch.nn.Linear(711, 77), "new.onnx")
    files = ["new.onnx", DATA / "run_own_code"]
    found = [(each.metadata.version, each.metadata.package_version) for each in map(load_policy, files)]
    assert found == [(4, __version__), (3, None)]


def test_each_deals_margin_is_that_of_its_own_games():
    def margin(deal, seat):
        game, pair = Game(seed=3 * 2**32 + deal), [load_policy("counter"), load_policy("greedy")]
        while not game.is_over:
            game.play(pair[game.current_player != seat].act(game.observe(game.current_player)))
        return game.scores[1 - seat] - game.scores[seat]

    result = evaluate("counter", "greedy", deals=1002, seed=3, by_deal=True)
    rows = result.rows("deals")
    for deal in (0, 1, 1001):
        expected = (margin(deal, 0) + margin(deal, 1)) / 2
        assert rows[deal] == {"policy": "counter", "against": "greedy", "deal": deal, "margin": expected}
    assert (len(rows), statistics.fmean(row["margin"] for row in rows)) == (1002, pytest.approx(result.margin))


def test_the_commands_give_each_deals_margin_in_their_json():
    margins = evaluate("counter", "greedy", deals=4, by_deal=True).score.deal_margins
    options = ["--deals", 4, "--by-deal", "--json"]
    assert json.loads(cambio("eval", "counter", "--against", "greedy", *options).out)["deal_margins"] == margins
    command = ["tournament", "counter", "greedy", "--workers", 1, "--journal", "kept"]
    assert cambio(*command, "--deals", 4).code == 0  # whose pairing has no such margins
    for _ in range(2):
        pairings = json.loads(cambio(*command, *options).out)["pairings"]
        assert [each["deal_margins"] for each in pairings] == [margins, [-margin for margin in margins]]
    assert len(Path("kept").read_text().splitlines()) == 1 + 2


def test_margins_that_were_not_kept_are_refused_with_the_way_to_keep_them():
    with pytest.raises(CambioError, match="play with by_deal=True"):
        evaluate("greedy", deals=2).rows("deals")
    assert cambio("eval", "greedy", "--by-deal").err == "error: --by-deal adds to the JSON: give --json too\n"
