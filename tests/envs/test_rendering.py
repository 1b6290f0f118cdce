import gymnasium
import numpy as np
import pytest
from moviepy import VideoFileClip

import cambio_env
from cambio_env.envs.vector import CambioVectorEnv
from cambio_env.game.game import trajectory_of
from cambio_env.rendering.scene import scene_of
from cambio_env.rendering.text import as_text
from tests.envs.players import CALL, DEAL, DISCARD, DRAW, Idle, hashed_move
from tests.helpers import play, table

OPENING = """\
  player_1
  0[###]  1[###]
  2[###]  3[###]

  deck [###] 45   pile [ 9C]

> player_0
  0[###]  1[###]
  2[ 3S]  3[ 4S]

To play: player_0"""


def dealt(mode="ansi", deal=DEAL, **options):
    env = cambio_env.env(**{"render_mode": mode, "snap_mask": "remembered"} | options)
    env.reset(seed=0, options=deal)
    return env


def test_the_text_table_shows_what_the_seat_knows():
    assert dealt().render() == OPENING


def test_human_mode_prints_after_each_reset_and_step(capsys):
    env = dealt("human")
    assert capsys.readouterr().out == OPENING + "\n\n"
    env.step(DRAW)
    assert "deck [###] 44   pile [ 9C]   held [ 2D]" in capsys.readouterr().out


def test_the_view_can_be_of_another_seat_of_the_mover_or_of_everything():
    env = dealt(render_seat=1)
    env.step(DRAW)
    assert "held [###]\n\n  player_1\n  0[###]  1[###]\n  2[ 7H]  3[ 8H]" in env.render()
    env = dealt(render_seat="mover")
    env.step(CALL)
    assert env.render().startswith("  player_0 (caller)\n  0[###]  1[###]\n  2[###]  3[###]")
    assert dealt(render_all_up=True).render().startswith("  player_1\n  0[ 5H]  1[ 6H]\n  2[ 7H]  3[ 8H]")


def test_forfeits_lie_beside_the_square_and_scores_show_at_the_end():
    env = dealt(snap_mask="all")
    while env.agent_selection != "player_0":
        env.step("pass")
    env.step("snap 0.0")
    assert "  0[ AS]  1[###]  4[###]\n  2[ 3S]  3[ 4S]\n" in env.render()
    for move in (CALL, DRAW, DISCARD, "pass", "pass"):
        env.step(move)
    titles = [line.strip() for line in env.render().splitlines() if "player" in line]
    assert titles == ["player_1 (score 26)", "player_0 (caller, won with 2)"]


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_a_frame_changes_with_a_hidden_card_only_when_all_are_up(mode):
    other = DEAL | {"deck": ["KS", *DEAL["deck"][1:]]}
    assert np.array_equal(dealt(mode).render(), dealt(mode, other).render())
    assert not np.array_equal(dealt(mode, render_all_up=True).render(), dealt(mode, other, render_all_up=True).render())


@pytest.mark.parametrize(("players", "hand_size"), [(2, 1), (3, 7), (4, 4), (5, 5), (6, 4)])
def test_every_table_fits_the_frame_and_shows_every_card(players, hand_size):
    rules = cambio_env.Rules(hand_size=hand_size, opening_peek=1)
    text, image = (
        dealt(mode, None, num_players=players, rules=rules, render_all_up=True, snap_mask="all")
        for mode in ("ansi", "rgb_array")
    )
    while not text.unwrapped.game.is_over:
        table = text.render()
        assert max(map(len, table.splitlines())) <= 80
        for hand in text.unwrapped.game.hands:
            assert all(
                f"{slot}[{card:>3}]" in table.replace("<", "[").replace(">", "]")
                for slot, card in enumerate(hand)
                if card
            )
        action = hashed_move(*text.last()[0].values())
        text.step(action)
        image.step(action)
    assert (image.render().shape, image.render().dtype) == ((640, 960, 3), np.uint8)


def test_a_vector_env_gives_a_frame_for_each_game():
    envs = CambioVectorEnv(2, render_mode="ansi", snap_mask="remembered")
    envs.reset(seed=0, options=DEAL)
    assert envs.render() == (OPENING, OPENING)


def test_without_a_mode_it_warns():
    with pytest.warns(UserWarning, match="without a render_mode"):
        assert dealt(None).render() is None


def test_record_video_writes_a_frame_for_each_decision(tmp_path):
    env = gymnasium.make("cambio_env:Cambio-v0", render_mode="rgb_array", opponents=Idle(), snap_mask="remembered")
    with gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos")) as recorder:
        recorder.reset(seed=0, options=DEAL)
        for action in (DRAW, DISCARD):
            recorder.step(action)
    with VideoFileClip(tmp_path / "videos/rl-video-episode-0.mp4") as clip:
        assert (clip.size, clip.n_frames) == ([960, 640], 3)


def test_cabo_shows_numbers_and_a_total_that_has_fallen():
    game = play(table("JK AS | JH KS", "QC 5C", "cabo", totals=[3, 76], rounds_played=1), "call, draw, discard")
    text = as_text(scene_of(trajectory_of(game).state, 0))
    assert text.startswith("  player_1 (score 24, total 50)\n  0[ 11]\n  1[ 13]\n")
