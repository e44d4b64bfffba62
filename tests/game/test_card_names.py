"""A wild card has no color of its own."""

import pytest

from uno_env import Game, Rules, UnoError

NO_CARDS = ["red-draw-four", "blue +4", "Gd4", "yellow swap hands", "draw four red"]


@pytest.mark.parametrize("name", [*NO_CARDS, "red-wild", "g-wild_draw_4", "wild blue"])
def test_a_deck_with_a_colored_wild_card_is_refused(name, tmp_path):
    with pytest.raises(UnoError, match=r"no card .* a wild card has no color"):
        Rules.preset("classic", deck={"red-1": 4, "blue-2": 4, name: 2}, hand_size=1)
    file = tmp_path / "table.toml"
    file.write_text(f'hand_size = 1\ndeck = {{red-1 = 4, blue-2 = 4, "{name}" = 2}}')
    with pytest.raises(UnoError, match="no card"):
        Rules.load(file)


@pytest.mark.parametrize("name", NO_CARDS)
@pytest.mark.parametrize("place", ["hands", "draw_pile", "discard_pile"])
def test_a_position_with_a_card_that_does_not_exist_is_refused(name, place):
    cards = {"hands": [["R1"], ["B2"]], place: [[name], ["B2"]] if place == "hands" else [name]}
    with pytest.raises(UnoError, match="Unknown card"):
        Game.from_position("classic-swap", top="R5", **cards)


@pytest.mark.parametrize("top", ["g-wild_draw_4", "green +4"])
def test_the_color_of_a_wild_top_card_is_the_one_named(top):
    game = Game.from_position("classic", [["R1"], ["B2"]], top)
    assert (game.top, game.color) == ("wild-draw-four", "green")
    with pytest.raises(UnoError, match="names green"):
        Game.from_position("classic", [["R1"], ["B2"]], top, color="red")
