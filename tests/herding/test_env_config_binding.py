"""A loaded policy runs with the config of the environment that it is evaluated in."""

import numpy as np
import pytest

from heeler import herding
from heeler.herding.session import Session

OPTIONS = {"alarm_radius": 10, "dog_speed": 1.5, "noise": 0.1, "num_dogs": 2, "step_limit": 90}
LOADED_EXPERT = herding.load_policy("expert")


def play_dog_paths(policy, episodes=2, **options):
    played = herding.play_episodes(policy, episodes, **OPTIONS | options)
    return np.array([episode.dogs for episode in played])


@pytest.mark.parametrize("name", ["expert", "strombom", "novice", "diffusion"])
def test_loaded_policy_plays_like_its_name(name):
    np.testing.assert_array_equal(play_dog_paths(herding.load_policy(name)), play_dog_paths(name))


def test_members_of_teams_and_split_flocks_get_the_config():
    expected = play_dog_paths(["expert", "strombom"])
    loaded_team = herding.load_policy(["expert", "strombom"], 2)
    np.testing.assert_array_equal(play_dog_paths(loaded_team), expected)
    np.testing.assert_array_equal(play_dog_paths([LOADED_EXPERT, "strombom"]), expected)
    imported = f"{__name__}:LOADED_EXPERT"
    np.testing.assert_array_equal(play_dog_paths([imported, "strombom"]), expected)
    with pytest.raises(ValueError, match="2 policies, but num_dogs is 3"):
        play_dog_paths(loaded_team, num_dogs=3)

    configured = herding.load_policy("expert", config=OPTIONS, split_flock=True)
    unconfigured = herding.load_policy("expert", 3, split_flock=True)
    np.testing.assert_array_equal(play_dog_paths(unconfigured), play_dog_paths(configured))


def test_binding_keeps_the_options_and_does_not_modify_the_policy():
    policy, twin = (herding.load_policy("expert", seed=4, noise=0.3) for _ in range(2))
    configured = herding.load_policy("expert", seed=4, noise=0.3, config=OPTIONS)
    np.testing.assert_array_equal(play_dog_paths(policy), play_dog_paths(configured))
    assert not np.array_equal(play_dog_paths(policy), play_dog_paths("expert"))
    observations = herding.HerdingVectorEnv(3).reset(seed=0)[0]
    np.testing.assert_array_equal(policy(observations), twin(observations))


def test_wrapper_that_forwards_attributes_is_not_replaced():
    class StandingWrapper:
        def __getattr__(self, name):
            return getattr(LOADED_EXPERT, name)

        def __call__(self, observations):
            return np.zeros((len(observations), 4))

    assert not np.ptp(play_dog_paths(StandingWrapper()), axis=1).any()


@pytest.mark.parametrize("source", ["expert", "novice", "diffusion", ["expert"] * 2, "split"])
def test_binding_preserves_subclasses(source):
    is_split = source == "split"
    policy = herding.load_policy("expert" if is_split else source, 2, split_flock=is_split)

    class StandingSubclass(type(policy)):
        def __call__(self, observations):
            return self.gain * super().__call__(observations)

    policy.__class__, policy.gain = StandingSubclass, 0
    assert not np.ptp(play_dog_paths(policy, step_limit=5), axis=1).any()


def test_evaluate_compare_collect_and_play_bind_the_config(tmp_path):
    assert herding.evaluate(LOADED_EXPERT, 20, alarm_radius=10).success_rate > 0.9
    comparison = herding.compare(
        [LOADED_EXPERT, "expert"], tmp_path / "compare", episodes=5, videos=0, alarm_radius=10
    )
    np.testing.assert_array_equal(*(result.steps for result in comparison.results.values()))
    assert herding.collect(tmp_path / "demos", 3, policy=LOADED_EXPERT, alarm_radius=10).wins == 3

    config = herding.HerdingConfig(**OPTIONS)
    sessions = [Session([policy] * 2, config, 0) for policy in (LOADED_EXPERT, "expert")]
    for session in sessions * 90:
        session.step({})
    np.testing.assert_array_equal(*(session.rows for session in sessions))


@pytest.mark.parametrize("split_flock", [False, True])
def test_scripted_policy_uses_the_parameters_of_each_environment(split_flock):
    policy = herding.load_policy("expert", 2, split_flock=split_flock)
    radii = [8.0, 32.0] * 126  # two blocks, of which the second is padded
    mixed = play_dog_paths(policy, len(radii), alarm_radius=radii)
    for index, radius in enumerate(radii[:2]):
        uniform = play_dog_paths(policy, len(radii), alarm_radius=radius)
        np.testing.assert_array_equal(mixed[index::2], uniform[index::2])
