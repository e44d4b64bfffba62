import gymnasium
import numpy as np
import pytest

import uno_env
from tests.envs.learning import ID, play_game
from uno_env import Game, Rules
from uno_env.cards import CARD_COUNT, MAX_DECK, RANK_COUNT
from uno_env.render import card_art, picture
from uno_env.render.picture import HEIGHT, WIDTH, draw_table

COLORS = Rules().colors


@pytest.mark.parametrize("players", range(2, 11))
def test_frames_have_one_size(players):
    env = uno_env.env("barbie", players=players, render_mode="rgb_array")
    env.reset(seed=players)
    frame = env.render()
    assert (frame.shape, frame.dtype) == ((HEIGHT, WIDTH, 3), np.uint8)


def test_every_card_differs_from_every_other_in_its_corner():
    faces = [np.array(card_art.card_image(card, COLORS, 48)) for card in range(CARD_COUNT)]
    corner = int(card_art.card_width(48) * card_art.CORNER_SHARE)
    assert len({face[:, :corner].tobytes() for face in faces}) == CARD_COUNT


def test_colors_are_told_apart_without_hue():
    def outline(color):
        face = np.array(card_art.card_image(color * RANK_COUNT, COLORS, 200).convert("L"), float)
        shape = face[60:100, 10:50]
        return abs(shape - shape[0, 0]) > abs(shape[20, 20] - shape[0, 0]) / 2

    for color in range(4):
        assert all((outline(color) != outline(other)).sum() > 100 for other in range(color))


@pytest.mark.parametrize("row_height", [49, 188])
def test_any_hand_fits_with_every_corner_in_view(row_height):
    for cards in range(1, MAX_DECK):
        height, per_line, stride = picture._hand_layout(cards, 632, row_height)
        wide = card_art.card_width(height)
        assert stride >= wide * card_art.CORNER_SHARE
        assert wide + (per_line - 1) * stride <= 632.001
        assert -(-cards // per_line) * height <= row_height


@pytest.mark.parametrize(
    "change",
    [
        {"color": "blue"},
        {"top": "wild-draw-four"},
        {"direction": -1},
        {"to_move": 1},
        {"hands": [["red-1"], ["red-2"], ["red-4"]]},
        {"scores": [0, 0, 40]},
    ],
)
def test_each_fact_of_the_table_shows(change):
    rules = Rules.preset(players=3, target_score=500)
    position = {"hands": [["red-1"], ["red-2"], ["red-3"]], "top": "wild", "color": "red"}
    frames = [
        draw_table(Game.from_position(rules, **each)) for each in (position, position | change)
    ]
    assert not np.array_equal(*frames)


@pytest.mark.filterwarnings("ignore:.*Overwriting existing videos")
def test_the_video_recorder_films_a_whole_game(tmp_path):
    imageio_ffmpeg = pytest.importorskip("imageio_ffmpeg")
    env = gymnasium.make(ID, hand_size=2, render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path))
    steps = play_game(env, seed=0)
    env.close()
    (video,) = tmp_path.glob("*.mp4")
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] == len(steps) + 1


def test_the_vector_environment_draws_each_table():
    envs = gymnasium.make_vec(ID, 2, render_mode="rgb_array")
    seats = envs.reset(seed=0)[1]["seat"]
    for row, frame in enumerate(envs.render()):
        assert np.array_equal(frame, draw_table(envs.game(row), seats[row]))
