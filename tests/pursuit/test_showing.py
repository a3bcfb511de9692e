import itertools
import json

import av
import gymnasium as gym
import matplotlib.image
import numpy as np
import pygame
import pytest

from heeler import pursuit
from heeler.media.window import Window
from heeler.pursuit.drawing import Painter


def test_eval_prints_every_pair_from_both_starts(heeler, tmp_path):
    result = heeler("pursuit eval --episodes 12 --json")
    assert len(result["results"]) == 2 * 8 * 3
    for cell in result["results"]:
        assert cell["capture_count"] + cell["draw_count"] + cell["escape_count"] == 12
    cell = next(
        c
        for c in result["results"]
        if (c["starts"], c["team"], c["evader"]) == ("fixed", "scripted", "level2")
    )
    assert (
        cell["mean_steps"]
        == pursuit.evaluate("scripted", "level2", 12, starts="fixed").steps.mean()
    )
    assert result["classifier"].keys() == {"offline", "online"}
    assert "told the level" in heeler("pursuit eval --episodes 3 --starts fixed")
    assert not any(tmp_path.iterdir())


def test_eval_writes_plots_and_a_video(heeler, tmp_path):
    printed = heeler(
        "pursuit eval --team level1,adaptive --evader level0 level2 --episodes 9"
        " --out report --json"
    )
    assert json.loads((tmp_path / "report/summary.json").read_text()) | {"out": "report"} == printed
    for name in ("table.png", "accuracy.png"):
        assert matplotlib.image.imread(tmp_path / "report" / name).std() > 0.05
    with av.open(tmp_path / "report/pursuit.mp4") as video:
        assert video.streams.video[0].frames > 25
    assert "already exists" in heeler("pursuit eval --out report", status=2)


def test_the_commands_train_and_evaluate_on_ones_own_map(heeler, tmp_path):
    pursuit.generate_city(10, 1).save(tmp_path / "town.txt")
    small = "--steps 100 --worlds 8 --width 32"
    assert "team0" in heeler(f"pursuit train --map town.txt --levels 0 --out run {small}")
    (tmp_path / "town.txt").unlink()
    assert {
        cell["team"] for cell in heeler("pursuit eval --run run --episodes 2 --json")["results"]
    } == {"random", "scripted", "level0"}
    assert list(
        heeler(f"pursuit train --run run --against-team level0 --out foe {small} --json")["stages"]
    ) == ["evader"]
    assert "foe" in heeler("pursuit eval --run run --evader foe --episodes 2")
    assert "no map file at town.txt" in heeler("pursuit eval --map town.txt", status=2)


@pytest.mark.parametrize(
    ("side", "hidden"), [("team", ["evader", "goal"]), ("evader", ["scout", "interceptor"])]
)
def test_a_sides_picture_shows_nothing_that_it_has_not_seen(side, hidden):
    games = pursuit.Games(2)
    places = {"evader": (0, 0), "goal": (24, 24), "scout": (13, 13), "interceptor": (13, 12)}
    games.reset(seed=[1, 1], options=places | {name: [places[name], (24, 0)] for name in hidden})
    own, whole = (
        [Painter(games.config).paint(s, side=who) for s in games.get_state()]
        for who in (side, None)
    )
    assert np.array_equal(*own)
    assert not np.array_equal(*whole)


@pytest.fixture
def type_keys(monkeypatch):
    """Presses a key at each frame, and returns the list of the pictures that were shown."""

    def start(keys):
        pictures, show, left = [], Window.show, iter(keys)

        def typing(window, picture):
            pictures.append(picture)
            if key := next(left, "escape"):
                pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.key.key_code(key)))
            return show(window, picture)

        monkeypatch.setattr(Window, "show", typing)
        monkeypatch.setattr("heeler.pursuit.playing.FRAMES_PER_SECOND", 1000)
        return pictures

    return start


def test_a_person_flies_the_evader_to_its_goal_twice(heeler, type_keys):
    pictures = type_keys(["right", None, "x", "d", "right", "return", "space", "right", "right"])
    assert heeler("pursuit play --starts [[[0,0],[0,2]]] --json") == {
        "won": 2,
        "lost": 0,
        "drawn": 0,
    }
    changes = [not np.array_equal(a, b) for a, b in itertools.pairwise(pictures)]
    assert changes[:5] == [True, False, False, True, False]


def test_a_person_flies_the_interceptor_in_real_time_on_a_large_map(type_keys):
    type_keys([None, None, "up", *[None] * 12])
    options = {
        "map": np.zeros((60, 50)),
        "starts": [[(0, 20), (59, 20)]],
        "pursuer_starts": [(20, 20)],
    }
    assert pursuit.play("interceptor", speed=1000, **options)["won"] == 1


def test_play_says_so_if_there_is_no_screen(heeler, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "offscreen")
    assert "no screen" in heeler("pursuit play", status=2)


def test_the_environments_render():
    envs = gym.make_vec(
        "heeler/Pursuit-v0", 2, render_mode="rgb_array", map=["city", np.zeros((6, 40))]
    )
    envs.reset(seed=0)
    assert not np.array_equal(*envs.render())
    env = gym.make("heeler/Evasion-v0", render_mode="human")
    env.reset(seed=0)
    assert pygame.surfarray.array3d(pygame.display.get_surface()).std() > 10
    env.close()


def test_a_mixture_goes_on_the_command_line_or_in_a_config_file(heeler, tmp_path):
    (tmp_path / "c.yaml").write_text("evader: {level0: 3, level1: 1}")
    expected = pursuit.evaluate("random", {"level0": 3, "level1": 1}, 50).steps.mean()
    for how in ("--config c.yaml", '--evader {"level0":3,"level1":1}'):
        result = heeler(f"pursuit eval --team random --episodes 50 --json {how}")
        assert result["results"][0]["mean_steps"] == expected
