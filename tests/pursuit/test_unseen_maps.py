"""Trained weights run on a map that they were not trained on only with `allow_unseen_maps`."""

import gymnasium as gym
import numpy as np
import pytest

from heeler import pursuit
from heeler.pursuit.map_check import check_observed_map

UNSEEN_MAP = pursuit.generate_city(25, seed=5)
ENTRY_POINTS = {
    "evaluate": lambda **options: pursuit.evaluate(episodes=2, **options),
    "evaluate_all": lambda **options: pursuit.evaluate_all("level0", "level1", 2, **options),
    "mixture": lambda **options: pursuit.load_evader({"level0": 1, "level1": 1}, **options),
    "load_team": lambda **options: pursuit.load_team("switcher", **options),
    "env": lambda **options: gym.make("heeler/Pursuit-v0", evader="level2", **options),
    "vector_env": lambda **options: gym.make_vec("heeler/Evasion-v0", 2, team="level1", **options),
}


@pytest.mark.parametrize("name", ENTRY_POINTS)
@pytest.mark.parametrize("maps", [UNSEEN_MAP, ["city", UNSEEN_MAP]], ids=["one", "list"])
def test_unseen_map_needs_the_option(name, maps):
    with pytest.raises(ValueError, match=r"not trained on .* allow_unseen_maps=True"):
        ENTRY_POINTS[name](map=maps)
    assert ENTRY_POINTS[name](map=maps, allow_unseen_maps=True) is not None


def test_option_does_not_allow_another_map_size():
    with pytest.raises(ValueError, match="do not fit"):
        pursuit.evaluate(map=pursuit.generate_city(20, 0), allow_unseen_maps=True)


def test_copy_of_the_training_map_needs_no_option(tmp_path):
    pursuit.load_map("city").save(tmp_path / "copy.txt")
    copied = pursuit.evaluate(episodes=20, map=tmp_path / "copy.txt")
    np.testing.assert_array_equal(copied.steps, pursuit.evaluate(episodes=20).steps)


def test_eval_command_defaults_to_the_players_that_fit_the_map(heeler):
    UNSEEN_MAP.save("town.txt")
    command = "pursuit eval --map town.txt --episodes 2 --starts random"
    cells = heeler(f"{command} --json")["results"]
    assert [(cell["team"], cell["evader"]) for cell in cells] == [
        ("random", "level0"),
        ("scripted", "level0"),
    ]
    assert "--allow-unseen-maps" in heeler(f"{command} --team adaptive", status=2)
    assert len(heeler(f"{command} --allow-unseen-maps --json")["results"]) == 8 * 3


def test_loaded_players_get_the_evaluation_config():
    teams = pursuit.evaluate_all(["scripted", "adaptive"], "level0", 1, starts="random").teams
    expected = pursuit.evaluate("scripted", episodes=20, map=UNSEEN_MAP)
    for team in (teams["scripted"], pursuit.load_team("scripted")):
        result = pursuit.evaluate(team, episodes=20, map=UNSEEN_MAP)
        np.testing.assert_array_equal(result.steps, expected.steps)
    for team in (teams["adaptive"], pursuit.load_team("adaptive")):
        with pytest.raises(ValueError, match="allow_unseen_maps"):
            pursuit.evaluate(team, episodes=2, map=UNSEEN_MAP)
    allowed = pursuit.load_team("adaptive", allow_unseen_maps=True)
    assert pursuit.evaluate(allowed, episodes=2, map=UNSEEN_MAP).episodes == 2


@pytest.mark.parametrize(
    ("load", "name", "role"),
    [
        (pursuit.load_team, "adaptive", "scout"),
        (pursuit.load_team, "scripted", "scout"),
        (pursuit.load_evader, "level1", "evader"),
    ],
)
def test_policy_rejects_observations_from_another_map(load, name, role):
    observations = pursuit.Games(32, map=UNSEEN_MAP).reset(seed=0)[0][role]
    with pytest.raises(ValueError, match="do not come from the shipped city"):
        load(name)(observations)
    assert len(load(name, allow_unseen_maps=True)(observations)) == 32


def test_map_check_accepts_every_start_on_the_configured_maps(noisy_city):
    maps = [noisy_city((9, 14), 0), noisy_city((30, 11), 1), pursuit.generate_city(300, 2)]
    observations = pursuit.Games(500, map=maps).reset(seed=0)[0]
    for side, role in (("team", "scout"), ("evader", "evader")):
        assert check_observed_map(observations[role], side, maps) is None
        with pytest.raises(ValueError, match="do not come from"):
            check_observed_map(observations[role], side, maps[::-1])


def test_run_does_not_store_the_option_and_resumes_with_it(tmp_path):
    options = {"map": UNSEEN_MAP, "steps": 1, "worlds": 2}
    with pytest.raises(ValueError, match="allow_unseen_maps"):
        pursuit.train_response("evader", "level0", tmp_path / "run", **options)
    for resume in (False, True):
        run = pursuit.train_response(
            "evader", "level0", tmp_path / "run", resume=resume, allow_unseen_maps=True, **options
        )
    assert pursuit.evaluate("scripted", "response", 2, run=run.folder).episodes == 2
    with pytest.raises(ValueError, match="allow_unseen_maps"):
        pursuit.evaluate("scripted", "response", 2, run=run.folder, map="city")
