import shutil
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from heeler import herding


def test_each_player_has_its_own_settings_on_the_same_games(heeler):
    Path("race.yaml").write_text("""
episodes: 12
seed: 4
videos: 1
num_sheep: 8
field_size: 60
players:
  - expert
  - {name: "=1+1 [red] $x$", policy: expert, num_dogs: 2}
  - {policy: diffusion, sampling-steps: 3}
  - {policy: [expert, strombom], step_limit: 20}
""")
    results = heeler("herd compare race.yaml --out out --json")["results"]
    games = pd.read_csv("out/episodes.csv")
    for name, options in [("scripted expert", {}), ("'=1+1 [red] $x$", {"num_dogs": 2})]:
        alone = herding.evaluate("expert", 12, 4, num_sheep=8, field_size=60, **options)
        assert games[games.name == name].steps.tolist() == alone.steps.tolist()
    assert [each["wins"] for each in results] == pd.read_csv("out/results.csv").wins.tolist()
    assert (results[1]["name"], results[3]["median_steps"]) == ("=1+1 [red] $x$", 20)
    with av.open("out/compare.mp4") as video:
        frame = next(video.decode(video=0))
    assert frame.width == frame.height == 1280


@pytest.mark.parametrize("is_ours", [True, False])
def test_policies_play_a_recordings_games_again(tmp_path, is_ours):
    options = {"random_goal": True, "sheep_anywhere": True, "graze_probability": 0.1}
    games = [
        *herding.play_episodes("expert", 2, 5, **options),
        *herding.play_episodes("expert", num_sheep=9),
    ]
    folder = herding.save_demos(games, tmp_path / "games")
    for meta in [] if is_ours else list(folder.glob("*/meta.json")):
        meta.unlink()
    starts = []

    def watcher(observations):
        starts.extend(observations[:2].tolist())
        return np.zeros((len(observations), 2))

    players = [{"recording": folder, "name": "a"}, {"policy": "expert", "name": "a"}]
    made = herding.compare(
        [*players, {"policy": watcher, "step_limit": 1}], tmp_path / "out", videos=0
    )
    recorded, again, _ = made.results.values()
    assert recorded.won.all()
    assert recorded.steps.tolist() == [game.steps for game in games]
    assert all(game.observations[0].tolist() in starts for game in games)
    assert again.won.all()
    assert not is_ours or again.steps.tolist() == recorded.steps.tolist()


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("  - policy: exprt", "player 2: unknown policy 'exprt'"),
        ("  - {policy: expert, num_shep: 3}", "did you mean 'num_sheep'"),
        ("  - {policy: expert, num_sheep: -3}", "player 2: num_sheep"),
        ("  - {policy: expert, sampler: ddpm}", "only a trained policy"),
        ("  - {policy: diffusion, sampling_steps: 101}", "at most the 100"),
        ("  - {policy: expert, noise: [0, 1]}", "2 values for 200"),
        ("  - {policy: [expert, expert], num_dogs: 3}", "2 policies"),
        ("  - {recording: nowhere}", "nowhere is not a folder"),
        ("  - {recording: nowhere, num_sheep: 3}", "drop num_sheep"),
        ("  - numpy:sin", "player 2: the policy's actions have shape"),
        ("  - {name: nobody}", "either a policy or a recording"),
        ("    policy: expert", "line 3: not valid YAML: policy is given twice"),
        (" - expert", "line 3"),
        ("episode: 3", "did you mean 'episodes'"),
    ],
)
def test_a_mistake_is_found_before_anything_runs(heeler, last, message):
    Path("bad.yaml").write_text(f"players:\n  - policy: strombom\n{last}\n")
    assert message in heeler("herd compare bad.yaml", status=2)
    assert not Path("runs").exists()


def test_a_recording_that_went_on_after_its_win_counts_the_first(tmp_path):
    folder = herding.collect(tmp_path / "a", 2, terminate_on_win=False, action_noise=0).folder
    team = {"policy": ["expert", "diffusion"], "sampling_steps": 2, "action_noise": 0.1}
    made = herding.compare([{"recording": folder}, "expert", team], tmp_path / "b", videos=0)
    recorded, again, _ = made.results.values()
    assert recorded.steps.tolist() == again.steps.tolist()
    assert len(set(made.games.values())) == 2


def test_plot_draws_each_folder_and_overwrites_nothing(heeler):
    heeler("herd collect --episodes 3 --num-dogs 2 --random-goal --out a")
    shutil.copytree("a", "b")
    assert heeler("herd plot a b --out both.png --json")["episodes"] == 6
    assert "already exists" in heeler("herd plot a --out both.png", status=2)
    one = heeler("herd plot --data a --json")["out"]
    with Image.open("both.png") as wide, Image.open(one) as square:
        assert wide.width / wide.height > 1.5 > square.width / square.height
