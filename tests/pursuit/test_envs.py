import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from heeler import pursuit

PURSUIT, EVASION = "heeler/Pursuit-v0", "heeler/Evasion-v0"
MATCHES = [
    (PURSUIT, {"evader": "level0"}),
    (PURSUIT, {"evader": {"level0": 1, "level1": 2, "random": 1}}),
    (EVASION, {"team": "scripted"}),
    (EVASION, {"team": "adaptive"}),
]


def some_actions(envs, steps):
    envs.action_space.seed(0)
    return [envs.action_space.sample() for _ in range(steps)]


def play(envs, actions, worlds=slice(None)):
    """All that the worlds return, as one array."""
    return np.array([np.column_stack(envs.step(each)[:4])[worlds] for each in actions])


@pytest.mark.parametrize(("name", "options"), MATCHES)
def test_gymnasiums_checker_passes(name, options):
    check_env(gym.make(name, **options).unwrapped)


def test_pettingzoos_checkers_pass():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about the games that it imports
        from pettingzoo.test import parallel_api_test, parallel_seed_test

    parallel_api_test(pursuit.parallel_env(), num_cycles=300)
    parallel_seed_test(pursuit.parallel_env)
    env = pursuit.parallel_env(step_limit=1, render_mode="rgb_array")
    env.reset(seed=0)
    assert env.state_space.contains(env.state())
    assert env.render().std() > 10
    assert all(env.step(dict.fromkeys(env.agents, 0))[3].values())
    with pytest.raises(ResetNeeded):
        env.step({})


@pytest.mark.parametrize(("name", "options"), MATCHES)
def test_no_result_depends_on_threads_batch_size_or_instruction_set(name, options, isa, use_isa):
    options = options | {"step_limit": 12, "map": "city"}
    worlds = 1100 if options.get("evader") else 40
    large = gym.make_vec(name, worlds, num_threads=3, **options)
    large.reset(seed=7)
    actions = some_actions(large, 30)
    expected = play(large, actions, slice(21, 26))
    use_isa("baseline")
    small = gym.make_vec(name, 5, num_threads=1, **options)
    small.reset(seed=list(range(28, 33)))
    assert np.array_equal(play(small, [each[21:26] for each in actions]), expected)
    assert len(np.unique(expected[-1], axis=0)) == 5


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(("name", "options"), MATCHES[:3])
def test_the_batch_equals_gymnasiums_own_batch_of_single_environments(name, options, mode):
    options = options | {"step_limit": 27}
    ours = gym.make_vec(name, 6, autoreset_mode=mode, **options)
    theirs = gym.make_vec(name, 6, "sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert np.array_equal(ours.reset(seed=3)[0], theirs.reset(seed=3)[0])
    ends = 0
    for actions in some_actions(ours, 70):
        (*found, info), (*expected, their_info) = ours.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, found, expected))
        assert np.array_equal(info["first"], their_info["first"])
        ends += (found[2] | found[3]).sum()
        assert ("final_obs" in info) == ("final_obs" in their_info)
        for world in np.flatnonzero(info.get("_final_obs", [])):
            assert np.array_equal(info["final_obs"][world], their_info["final_obs"][world])
            for key in ("won", "captured", "escaped"):
                assert info["final_info"][key][world] == their_info["final_info"][key][world]
    assert ends >= 12


@pytest.mark.parametrize("team", ["scripted", "level0", "adaptive", "switcher", "generalist"])
def test_nothing_that_the_team_gets_depends_on_an_unseen_evader(team):
    """Two batches differ in all that belongs to the evader, and agree until either team sees it."""
    pair = [gym.make_vec(PURSUIT, 64, sight_weight=1, progress_weight=1) for _ in range(2)]
    policies = [pursuit.load_team(team, seed=1) for _ in pair]
    observations = [envs.reset(seed=seed)[0] for seed, envs in enumerate(pair)]
    state, other = pair[0].get_state(), pair[1].get_state()[::-1]
    for name in ("evader", "goal", "evader_facing", "interceptor_track", "scout_track", "key"):
        state[name] = other[name]
    observations[1] = pair[1].set_state(state)
    assert np.array_equal(*observations)

    hidden, compared = np.ones(64, bool), 0
    for _ in range(20):
        actions = [policy(each) for policy, each in zip(policies, observations, strict=True)]
        assert np.array_equal(actions[0][hidden], actions[1][hidden])
        results = [envs.step(each) for envs, each in zip(pair, actions, strict=True)]
        observations = [result[0] for result in results]
        for result in results:
            hidden &= (pursuit.fields(result[0], "team")["ever_seen"] == 0) & ~result[2]
        for a, b in zip(*([*r[:4], *r[4].values()] for r in results), strict=True):
            assert np.array_equal(a[hidden], b[hidden])
        compared += hidden.sum()
    assert compared > 300


def test_the_evader_learns_nothing_of_pursuers_that_it_has_not_seen():
    games = pursuit.Games(2)
    places = {
        "evader": (0, 0),
        "goal": (24, 24),
        "scout": [(12, 12), (24, 0)],
        "interceptor": [(0, 24), (13, 13)],
    }
    observations, _ = games.reset(seed=[5, 5], options=places)
    assert np.array_equal(*observations["evader"])
    assert not np.array_equal(*observations["scout"])


@pytest.mark.parametrize(("name", "options"), MATCHES)
def test_a_saved_state_or_a_pickle_replays_with_the_opponents_memory(name, options):
    envs = gym.make_vec(name, 8, step_limit=25, **options)
    envs.reset(seed=0)
    actions = some_actions(envs, 45)
    play(envs, actions[:12])
    state, twin = envs.get_state(), pickle.loads(pickle.dumps(envs))
    expected = play(envs, actions[12:])
    assert np.array_equal(play(twin, actions[12:]), expected)
    envs.set_state(state[[2, 5]], [5, 2])
    swapped = [each[[0, 1, 5, 3, 4, 2, 6, 7]] for each in actions[12:]]
    assert np.array_equal(play(envs, swapped, [5, 2]), expected[:, [2, 5]])


@given(st.integers(0, 2**32), st.integers(1, 30))
def test_a_garbled_state_is_refused_or_plays(seed, count):
    rng, envs = (
        np.random.default_rng(seed),
        gym.make_vec(EVASION, 1, map=["city", np.zeros((5, 9))]),
    )
    envs.reset(seed=seed)
    state = envs.get_state()
    raw = state.view(np.uint8)
    raw[rng.integers(len(raw), size=count)] = rng.integers(256, size=count)
    before = envs.get_state().tobytes()
    try:
        envs.set_state(state)
    except ValueError:
        assert envs.get_state().tobytes() == before
    assert all(envs.step([1])[0] in envs.observation_space for _ in range(3))


def test_a_mask_resets_only_its_worlds_and_a_finished_world_waits():
    envs = gym.make_vec(PURSUIT, 3, autoreset_mode="disabled", step_limit=2, draw_weight=5)
    with pytest.raises(ResetNeeded):
        envs.step(np.zeros((3, 2), int))
    envs.reset(seed=0)
    results = [envs.step(np.zeros((3, 2), int)) for _ in range(3)]
    assert [result[1][0] for result in results] == [0, 5, 0]
    assert [result[3][0] for result in results] == [False, True, True]
    observations, info = envs.reset(options={"reset_mask": np.array([False, True, False])})
    assert info["first"].tolist() == [False, True, False]
    assert np.array_equal(observations[0], results[1][0][0])


def test_a_win_can_leave_the_end_to_the_user():
    env = gym.make(EVASION, team="random", terminate_on_win=False, max_episode_steps=150)
    env.reset(seed=0, options={"evader": (0, 0), "goal": (0, 1)})
    results = [env.step(2 * (step == 0)) for step in range(150)]
    assert all(result[4]["won"] and result[1] == 1 and not result[2] for result in results)
    assert [result[3] for result in results] == [False] * 149 + [True]


def test_arrays_are_not_reused_unless_they_are_given():
    envs = gym.make_vec(PURSUIT, 4)
    first = envs.reset(seed=0)[0]
    kept, out = first.copy(), np.empty_like(first)
    assert envs.step(np.ones((4, 2), int), out=out)[0] is out
    assert np.array_equal(first, kept)
    assert not np.array_equal(out, kept)


@pytest.mark.parametrize(
    ("name", "actions", "message"),
    [
        (PURSUIT, [[0, 0], [13, 0]], "scout's action in world 1 must be from 0 to 12, not 13"),
        (PURSUIT, [[0, -1], [0, 0]], "interceptor's action in world 0 must be from 0 to 4, not -1"),
        (PURSUIT, [0, 0], r"must have shape \(2, 2\), not \(2,\)"),
        (EVASION, [0, 5], "evader's action in world 1 must be from 0 to 4, not 5"),
        (EVASION, [0, 1.5], r"whole numbers, not 1.5 at \[1\]"),
        (EVASION, [np.nan, 0], "whole numbers, not nan"),
        (EVASION, ["up", "up"], "whole numbers"),
    ],
)
def test_a_bad_action_is_named_and_changes_nothing(name, actions, message):
    envs = gym.make_vec(name, 2, **{"evader" if name == PURSUIT else "team": "level1"})
    envs.reset(seed=0)
    envs.step(envs.action_space.sample())
    before = envs.get_state().tobytes()
    with pytest.raises(ValueError, match=message):
        envs.step(actions)
    assert envs.get_state().tobytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"evader": "level9"}, "unknown evader 'level9'.*level0, level1, level2"),
        ({"evader": "scripted"}, "unknown evader"),
        ({"evader": {"level0": -1}}, "must be 0 or more"),
        ({"evader": ["level0", "level1"]}, "a weight for each player"),
        ({"evader": "level1", "map": np.zeros((30, 30))}, "do not fit the map.*25 by 25.*30 by 30"),
        ({"scout_view": 8}, "must be odd"),
        ({"starts": "fixd"}, "did you mean 'fixed'"),
        ({"capture_rang": 2}, "did you mean 'capture_range'"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec(PURSUIT, 2, **options)


def test_the_all_roles_game_names_a_missing_role_and_a_bad_place():
    games = pursuit.Games(2)
    with pytest.raises(
        ValueError, match="the scout in world 1 is at row 1, column 5, which the scout cannot"
    ):
        games.reset(options={"scout": [(0, 0), (1, 5)]})
    games.reset(seed=0)
    with pytest.raises(ValueError, match="an entry for each of scout, interceptor, evader"):
        games.step({"scout": [0, 0]})


def test_stable_baselines_can_step_it():
    from heeler.sb3 import make_vec_env

    envs = make_vec_env(PURSUIT, 16, step_limit=1)
    envs.reset()
    infos = envs.step(np.zeros((16, 2), int))[3]
    assert all(
        info["TimeLimit.truncated"] and len(info["terminal_observation"]) == 128 for info in infos
    )
