import numpy as np
import pytest

from heeler import herding

POLICIES = [("diffusion", None), ("expert", 0.2), ("strombom", 0.2), ("novice", 0.2)]


@pytest.mark.parametrize("num_sheep", [1, 2, 5, 30, 150])
def test_the_expert_wins_at_any_size_and_sooner_than_strombom(num_sheep):
    expert, strombom = (
        herding.evaluate(name, 64, 11, num_sheep=num_sheep) for name in ("expert", "strombom")
    )
    assert expert.success_rate == 1
    assert expert.median_steps < strombom.median_steps


def test_the_expert_herds_a_large_flock():
    assert herding.evaluate("expert", 2, 11, preset="paper", num_sheep=1000).success_rate == 1


def test_strombom_needs_enough_neighbours_as_in_the_papers_figure():
    options = {"preset": "paper", "num_sheep": 50, "alarm_radius": 45}
    rates = [
        herding.evaluate("strombom", 32, 11, neighbours=n, **options).success_rate for n in (3, 27)
    ]
    assert rates[0] < 0.15
    assert rates[1] == 1


def test_the_shipped_policy_wins():
    result = herding.evaluate("diffusion", 300, 11)
    assert result.success_rate >= 0.99
    assert result.median_steps <= 330


@pytest.mark.parametrize(
    "options",
    [{"num_sheep": 3}, {"num_sheep": 8}, {"num_sheep": 30}, {"num_dogs": 2}, {"goal": (150, 150)}],
)
def test_the_shipped_policy_plays_other_games(options):
    assert herding.evaluate("diffusion", 30, 11, **options).success_rate > 0.8


@pytest.mark.parametrize(("name", "noise"), POLICIES[:2])
def test_from_one_start_the_dog_goes_round_either_side(make_vec, name, noise):
    envs, policy = make_vec(64), herding.load_policy(name, noise=noise)
    sheep = [[(100, 50), (110, 30), (120, 40), (95, 35), (115, 55)]] * 64
    observations, _ = envs.reset(seed=0, options={"sheep": sheep, "dogs": [[(0, 150)]] * 64})
    bearings = []
    for _ in range(160):
        points = observations.view(np.complex64)
        bearings.append(np.angle(points[:, 0] - points[:, 1:-1].mean(axis=1)))
        observations = envs.step(policy(observations))[0]
    turned = np.unwrap(bearings, axis=0)[-1] - bearings[0]
    assert min((turned > 2).mean(), (turned < -2).mean()) > 0.2


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
@pytest.mark.parametrize(("name", "noise"), POLICIES)
def test_a_second_episode_carries_nothing_over(make_vec, name, noise, mode):
    """From the second episode on, a new policy in its place must act exactly as it does."""
    envs = make_vec(3, step_limit=21, autoreset_mode=mode)
    veteran, newcomer, compared = herding.load_policy(name, noise=noise), None, 0
    observations, info = envs.reset(seed=0)
    for step in range(40):
        if step and info["first"].all():
            newcomer = herding.load_policy(name, noise=noise)
        veteran.reset(info["first"])
        actions = veteran(observations)
        if newcomer:
            np.testing.assert_array_equal(actions, newcomer(observations))
            compared += 1
        observations, *_, info = envs.step(actions)
    assert compared > 16


@pytest.mark.parametrize(("name", "noise"), POLICIES)
def test_resetting_one_world_leaves_the_others(make_vec, name, noise):
    observations, _ = make_vec(3).reset(seed=0)
    policy, twin = (herding.load_policy(name, noise=noise) for _ in range(2))
    opening = policy(observations)
    twin(observations)
    policy.reset(np.array([False, True, False]))
    actions = policy(observations)
    np.testing.assert_array_equal(actions[::2], twin(observations)[::2])
    np.testing.assert_allclose(actions[1], opening[1], atol=1e-4)


@pytest.mark.parametrize(("name", "noise"), POLICIES)
def test_a_policy_takes_any_batch_and_refuses_nonsense(make_vec, name, noise):
    policy = herding.load_policy(name, noise=noise)
    for worlds, num_sheep in [(4, 5), (2, 1), (2, 40)]:
        envs = make_vec(worlds, num_sheep=num_sheep)
        observations, info = envs.reset(seed=0)
        policy.reset(info["first"])
        assert policy(observations) in envs.action_space
    assert policy(observations[0]).shape == (2,)
    assert policy(observations[:0]).shape == (0, 2)
    for bad, message in [(np.zeros((2, 7)), "not 7"), (np.full((2, 14), np.nan), "NaN")]:
        with pytest.raises(ValueError, match=message):
            policy(bad)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("exprt", "did you mean 'expert'"),
        ("missing/policy.safetensors", "no checkpoint at"),
        ("no_such_module:policy", "cannot import"),
        ("math:pi", "not a policy"),
        ("threading:Timer", "needs arguments"),
        ("my_dog.py", "module:object"),
        (3, "not a policy"),
    ],
)
def test_a_policy_that_cannot_be_found(policy, message):
    with pytest.raises(ValueError, match=message):
        herding.load_policy(policy)


def test_evaluation_counts_wins_and_steps_across_blocks():
    radii = np.where(np.arange(600) % 3, 1, 500)
    result = herding.evaluate("strombom", 600, goal_radius=radii, step_limit=4)
    assert result.won.tolist() == (radii == 500).tolist()
    assert result.steps.tolist() == np.where(result.won, 1, 4).tolist()
    assert result.success_interval == pytest.approx((0.2968, 0.3720), abs=1e-4)


def test_a_game_goes_the_same_however_many_are_played():
    steps = [game.steps for game in herding.play_episodes("diffusion", 3)]
    assert steps[:1] == herding.evaluate("diffusion", 1).steps.tolist()
    assert steps == herding.evaluate("diffusion", 100).steps[:3].tolist()


@pytest.mark.parametrize("num_sheep", [1, 2, 13, 100])
def test_the_shipped_policy_keeps_up_with_the_expert(num_sheep):
    learned, expert = (
        herding.evaluate(name, 60, 11, num_sheep=num_sheep) for name in ("diffusion", "expert")
    )
    assert learned.success_rate >= 0.95
    assert learned.median_steps <= 1.15 * expert.median_steps


@pytest.mark.parametrize("name", ["expert", "diffusion"])
def test_two_dogs_take_a_flank_each(name):
    games = herding.play_episodes(name, 40, 11, num_sheep=50, num_dogs=2)
    alone = herding.evaluate(name, 40, 11, num_sheep=50)
    assert np.median([game.steps for game in games]) < 0.82 * alone.median_steps
    sides = np.array([game.dogs[80].sum(axis=1) - 150 for game in games])
    assert (sides.prod(axis=1) < 0).mean() > 0.75


@pytest.mark.parametrize("name", ["expert", "diffusion"])
def test_a_dog_does_the_work_of_an_idle_mate(name):
    far = {"dog_area": (-30, 0, -20, 150), "num_dogs": 2}
    assert herding.evaluate([name, None], 40, 11, **far).success_rate > 0.9


def test_a_split_flock_gives_each_dog_the_sheep_on_its_side():
    views = []

    def watcher(seen):
        views.append(seen.reshape(2, -1, 2).tolist())
        return seen[:, :2]

    row = [0, 9, 0, -9, 50, 1, 50, -2, 50, 3, 50, -4, 0, 0]
    assert herding.load_policy(watcher, 2, split_flock=True)(row).tolist() == row[:4]
    assert views == [[[[0, 9], [50, 1], [50, 3], [0, 0]], [[0, -9], [50, -4], [50, -2], [0, 0]]]]


def test_a_policy_for_too_few_dogs_is_named():
    with pytest.raises(ValueError, match="num_dogs=2"):
        herding.evaluate(lambda observations: observations[:, :2], 1, num_dogs=2)
