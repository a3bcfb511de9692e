import collections
import itertools

import numpy as np
import pytest

from heeler import pursuit
from heeler.pursuit.layouts import FACINGS, ROLES
from tests.reference import pursuit as reference

OTHER_VIEWS = {"scout": 3, "interceptor": (9, 3), "evader": (3, 11)}


def options_of(views):
    return {f"{role}_view": size for role, size in views.items()}


@pytest.mark.parametrize(
    ("which", "views"),
    [
        ("city", reference.VIEWS),
        ((14, 19), reference.VIEWS),
        ((17, 9), OTHER_VIEWS),
        ((1, 12), OTHER_VIEWS),
    ],
)
def test_sight_is_exact_from_every_cell_and_facing(which, views, noisy_city):
    city = pursuit.load_map(which) if which == "city" else noisy_city(which, 1)
    exact, config = reference.Map(city.text, views), pursuit.PursuitConfig(**options_of(views))
    for role, cell, facing in itertools.product(ROLES, np.ndindex(city.shape), FACINGS):
        seen = city.visible(role, cell, facing, config)
        assert np.array_equal(seen, exact.visible(role, cell, facing)), (role, cell, facing)


def test_a_corner_blocks_sight_only_between_two_opaque_cells():
    def sees_across(text):
        return pursuit.City.from_text(text).visible("interceptor", (0, 0), facing="east")[1, 1]

    assert sees_across(".#\n..")
    assert sees_across(".u\n#.")
    assert not sees_across(".r\n#.")


def reference_game(state, maps, config):
    city = maps[state["map"]]
    return reference.Game(
        city,
        {role: tuple(state[role].tolist()) for role in ROLES},
        {role: FACINGS[state[f"{role}_facing"] - 1] for role in ROLES[1:]},
        tuple(state["goal"].tolist()),
        config.step_limit or 4 * max(city.shape),
        config.capture_range,
    )


def check_observations(game, team, evader):
    def code(cell):
        shares = np.divide(cell, np.subtract(game.city.shape, 1))[:, None]
        angles = 2 * np.pi * shares * [1, 1, 2, 2, 4, 4, 8] - np.pi / 2 * (np.arange(7) % 2)
        return np.hstack([2 * shares - 1, np.cos(angles)])

    def gaps(cell, origin):
        cells = np.subtract(cell, origin)[:, None]
        return np.hstack([cells / 16, cells / 5, cells / 2, abs(cells) / 8]).clip(-1, 1)

    def check(seen, name, expected):
        found = [seen[each] for each in name.split()]
        assert np.allclose(np.ravel(found), np.ravel(expected), atol=1e-6), name

    places, cells, side = game.places, game.city.cells, max(game.city.shape)
    for seen, own, other in ((team, "interceptor", "evader"), (evader, "evader", "interceptor")):
        check(seen, f"{own}_row {own}_column", code(places[own]))
        check(seen, "facing", [name == game.facings[own] for name in FACINGS])
        check(seen, "time_left", min(1, (game.limit - game.steps) / (4 * side)))
        around = [
            reference.add(places[own], by) for by in itertools.product(range(-2, 3), repeat=2)
        ]
        assert seen["around"].sum() == sum(cells[c] in reference.ENTERS[own] for c in around) - 1
        check(
            seen["around"][:12].view([("x", "f4", 12)])[0],
            "x",
            [
                cells[reference.add(places[own], by)] in reference.ENTERS[own]
                for by in pursuit.MOVES[1:]
            ],
        )
        way = "from" if seen is team else "to"
        offset = f"rows_{way}_interceptor columns_{way}_interceptor"
        if not (sightings := game.sightings[other]):
            check(seen, f"{other}_row {other}_column", 0)
            check(seen, offset, 0)
            check(seen, "in_view ever_seen", 0)
            check(seen, "age heading course", 0)
            continue
        step, last = sightings[-1]
        check(seen, f"{other}_row {other}_column", code(last))
        check(seen, offset, gaps(last, places[own]))
        check(seen, "in_view ever_seen", [step == game.steps, 1])
        check(seen, "age", np.minimum(np.divide(game.steps - step, [4, 32]), 1))
        for name, (then, there) in (("heading", sightings[-2:][0]), ("course", sightings[0])):
            check(seen, name, np.subtract(last, there) / max(step - then, 1))

    scout, at = places["scout"], places["evader"]
    check(team, "scout_row scout_column", code(scout))
    check(
        team,
        "scout_moves",
        [game.city.moved("scout", scout, by) != scout for by in pursuit.MOVES[1:]],
    )
    check(team, "spread", np.subtract(scout, places["interceptor"]) / (side - 1))
    if sightings := game.sightings["evader"]:
        check(team, "rows_from_scout columns_from_scout", gaps(sightings[-1][1], scout))
        check(team, "first_place", code(sightings[0][1])[:, 0])
        check(
            team,
            "first_time under_cover",
            [min(1, sightings[0][0] / side), cells[sightings[-1][1]] != "."],
        )
    beside = [reference.add(at, by) for by in pursuit.MOVES[:5]]
    check(evader, "goal_row goal_column", code(game.goal))
    check(evader, "to_goal", np.subtract(game.goal, at) / (side - 1))
    check(
        evader, "nearer", [game.to_goal.get(cell, np.inf) < game.to_goal[at] for cell in beside[1:]]
    )
    check(evader, "hidden roofed", [[cells[c] in kinds for c in beside] for kinds in ("cur", "r")])
    if sightings := game.sightings["scout"]:
        check(evader, "rows_to_scout columns_to_scout", gaps(sightings[-1][1], at))
        age = game.steps - sightings[-1][0]
        check(evader, "scout_recency", [age == 0, max(0, 1 - age / 16)])


@pytest.mark.parametrize(
    ("views", "options"),
    [
        (reference.VIEWS, {}),
        (OTHER_VIEWS, {"capture_range": 2, "step_limit": 19, "starts": "fixed"}),
    ],
)
def test_whole_games_run_in_lockstep_with_the_reference(views, options, noisy_city, random_moves):
    cities = [pursuit.load_map("city"), noisy_city((9, 13), 2), noisy_city((8, 8), 4)]
    weights = {"win": 3, "loss": -5, "draw": 7, "sight": 0.25, "progress": 0.125, "step": -0.5}
    options = options | options_of(views) | {f"{name}_weight": w for name, w in weights.items()}
    games, rng = pursuit.Games(16, map=cities, **options), np.random.default_rng(0)
    maps = [reference.Map(city.text, views) for city in cities]
    observations, _ = games.reset(seed=1)
    models = [reference_game(state, maps, games.config) for state in games.get_state()]
    results = collections.Counter()
    for _ in range(130):
        actions = random_moves(rng, 16)
        nearer = pursuit.fields(observations["evader"], "evader")["nearer"].argmax(1) + 1
        actions["evader"][:10] = np.where(rng.random(16) < 0.8, nearer, actions["evader"])[:10]
        observations, rewards, terminated, truncated, info = games.step(actions)
        team, evader = (
            pursuit.fields(observations["scout"], "team"),
            pursuit.fields(observations["evader"], "evader"),
        )
        assert abs(np.stack(list(observations.values()))).max() <= 1
        for i, state in enumerate(games.get_state()):
            assert info["first"][i] == (models[i].result is not None)
            game, expected = models[i], np.zeros(2)
            if info["first"][i]:
                game = models[i] = reference_game(state, maps, games.config)
            else:
                in_view, progress = game.step(
                    {role: pursuit.MOVES[actions[role][i]] for role in ROLES}
                )
                ends = {None: (0, 0), "captured": (3, -5), "escaped": (-5, 3), "drawn": (7, -5)}
                expected = (
                    np.add(ends[game.result], [in_view / 4, progress / 8 - in_view / 4]) - 0.5
                )
            assert [rewards[role][i] for role in ROLES] == [expected[0], *expected]
            assert game.places == {role: tuple(state[role]) for role in ROLES}
            assert info["captured"][i] == (game.result == "captured")
            assert info["escaped"][i] == (game.result == "escaped")
            assert terminated[i] == (game.result in ("captured", "escaped"))
            assert truncated[i] == (game.result == "drawn")
            check_observations(game, team[i], evader[i])
            results[game.result] += 1
    assert min(results[name] for name in ("captured", "escaped", "drawn")) > 0
