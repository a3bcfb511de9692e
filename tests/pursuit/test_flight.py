import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from heeler import pursuit
from heeler.pursuit.flight.blocks import blocks_of, places_of
from heeler.pursuit.flight.interface import axes_of, level
from heeler.pursuit.flight.physics import MujocoFlight
from heeler.pursuit.flight.weather import Conditions, Weather

ROLES = ("scout", "interceptor", "evader")
ENTERS = np.array([[1, 0, 0, 0, 0], [1, 0, 1, 0, 0], [1, 0, 1, 1, 1]], bool)


class Carried:
    """A simulator whose drones are at once where they are sent, plus an offset."""

    games, tick = 7, 0.6

    def __init__(self, offset=0.0, turns=True):
        self.offset, self.turns = offset, turns

    def begin(self, cities, places, headings, keys):
        self.places, self.headings = places, headings

    def send(self, waypoints, headings, seconds):
        self.places = waypoints + self.offset
        self.headings = headings if self.turns else self.headings

    def advance(self, playing):
        pass

    def poses(self):
        return np.concatenate([self.places, level(self.headings)], axis=-1)

    def crashed(self):
        return np.zeros((len(self.places), 3), bool)


@given(
    arrays(np.uint8, st.tuples(st.integers(1, 7), st.integers(1, 7)), elements=st.integers(0, 4))
)
def test_blocks_stand_exactly_where_a_role_cannot_go(terrain):
    cells = np.indices(terrain.shape).transpose(1, 2, 0)[:, :, None].repeat(3, axis=2)
    places = places_of(cells.astype(float))
    blocked = np.zeros(places.shape[:-1], int)
    for _, centre, size in blocks_of(pursuit.City(terrain)):
        blocked += (np.abs(places - centre) < size / 2 + 1.4).all(axis=-1)
    assert (blocked == ~ENTERS.T[terrain]).all()


@pytest.mark.parametrize("team", ["adaptive", "scripted", "random"])
def test_perfect_flight_is_the_grids_game(team):
    flights = pursuit.fly(team, "level1", 40, seed=3, flight=Carried())
    assert flights.summary()["same_as_grid"] == 40
    expected = pursuit.evaluate(team, "level1", 40, seed=3).summary()
    assert expected.items() <= flights.summary().items()


@pytest.mark.parametrize("evader", [{"level0": 3, "level1": 1}, [("level0", 3), ("level1", 1)]])
def test_a_mixture_is_one_evader(evader):
    flights = pursuit.fly(evader=evader, episodes=30, flight=Carried())
    assert list(flights.summary()["evaders"]) == ["mixture"]
    assert flights.capture_rate == pursuit.evaluate(evader=evader, episodes=30).capture_rate


def test_weights_on_an_unseen_map_need_the_option():
    options = {"map": pursuit.generate_city((25, 25), 5), "episodes": 3, "step_limit": 2}
    with pytest.raises(ValueError, match="allow_unseen_maps"):
        pursuit.fly(flight=Carried(), **options)
    flights = pursuit.fly("scripted", flight=Carried(), **options)
    assert list(flights.summary()["evaders"]) == ["level0"]
    flights = pursuit.fly(flight=Carried(), allow_unseen_maps=True, **options)
    assert list(flights.summary()["evaders"]) == ["level0", "level1", "level2"]


def test_output_directory_is_locked_during_the_flight(tmp_path):
    def start_second_flight(flights):
        with pytest.raises(ValueError, match="in use"):
            pursuit.fly(episodes=1, flight=Carried(), out=tmp_path)

    pursuit.fly(episodes=1, flight=Carried(), out=tmp_path, finished=start_second_flight)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["games.csv", "summary.json"]


def test_the_game_goes_by_where_the_drones_are():
    offset = np.array([[0, 0, 0], [-5, 0, 0], [0, 0, 0]])  # the interceptor drifts west
    game = {"map": np.zeros((9, 9), int), "pursuer_starts": [(4, 7)], "starts": [((4, 0), (8, 8))]}
    still = {
        "team": lambda obs: np.zeros((len(obs), 2), int),
        "evader": lambda obs: np.zeros(len(obs), int),
    }
    flights = pursuit.fly(**still, episodes=1, flight=Carried(offset), **game)
    assert (flights.capture_rate, flights.grid_capture_rate) == (1, 0)
    assert flights.games[0].flown.states["interceptor"][:, 1].tolist() == [7, 6, 5, 4, 3, 2, 1]

    states = pursuit.fly(episodes=1, flight=Carried(turns=False)).games[0].flown.states
    assert len(set(states["evader_facing"])) == 1


@pytest.mark.parametrize("offset", [(3, 3, 0), (-400, 7, 0)])
def test_a_drone_off_its_course_counts_as_in_a_cell_that_it_can_enter(offset):
    terrain = pursuit.load_map("city").terrain
    for game in pursuit.fly(episodes=6, flight=Carried(np.array(offset))).games:
        for enters, role in zip(ENTERS, ROLES, strict=True):
            assert enters[terrain[tuple(game.flown.states[role].T)]].all()


def test_the_shipped_players_fly_without_a_crash():
    flights = pursuit.fly(episodes=18, seed=1)
    assert flights.crashes == 0
    assert flights.summary()["same_as_grid"] >= 17
    for game in flights.games:
        poses = game.flown.poses
        assert len(poses) == 30 * game.flown.states[-1]["steps"] + 1
        assert np.linalg.norm(np.diff(poses[..., :3], axis=0), axis=-1).max() < 0.9  # in 0.1 s
        assert axes_of(poses[..., 3:])[..., 2, 2].min() < 0.9  # they tilt to move


def test_a_game_does_not_depend_on_the_others():
    few, many = (pursuit.fly(episodes=count, step_limit=4, wind=5) for count in (2, 8))
    for a, b in zip(few.games, many.games, strict=False):
        assert np.array_equal(a.flown.poses, b.flown.poses)


def test_any_map_can_be_flown():
    maps = [pursuit.generate_city((12, 20), seed) for seed in range(2)]
    flights = pursuit.fly("random", "random", 12, map=maps, step_limit=10)
    assert (flights.crashes, flights.summary()["same_as_grid"]) == (0, 12)
    assert {game.grid["map"] for game in flights.games} == {0, 1}


@pytest.mark.parametrize("conditions", [{"wind": 30}, {"noise": 10}])
def test_a_storm_or_a_lost_position_crashes_them(conditions):
    assert pursuit.fly(episodes=3, step_limit=8, **conditions).crashes >= 3


def test_each_role_hits_what_it_may_not_enter():
    flight, city = MujocoFlight(Conditions(wind=0, noise=0)), pursuit.City([[0] * 5, range(5)])
    starts = np.array([[[0, column]] * 3 for column in range(5)], float)
    flight.begin([city] * 5, places_of(starts), np.zeros((5, 3)), np.arange(5, dtype=np.uint64))
    flight.send(places_of(np.add(starts, [1, 0])), np.full((5, 3), np.pi), 3)
    for _ in range(30):
        flight.advance(np.arange(5))
    assert (flight.crashed() == ~ENTERS.T).all()
    assert flight.poses()[0, :, :3] == pytest.approx(places_of(starts[0] + [1, 0]), abs=0.15)
    assert axes_of(flight.poses()[0, :, 3:])[:, 0, 0] == pytest.approx(-1, abs=0.01)


def test_the_weather_is_as_strong_as_it_says():
    weather = Weather(Conditions(), np.arange(500, dtype=np.uint64), 0.1)
    wind, error = np.array([weather.next() for _ in range(100)]).swapaxes(0, 1)
    assert wind.std(axis=(0, 1, 2)) == pytest.approx([2, 2, 0.5], rel=0.05)
    assert error.std() == pytest.approx(0.2, rel=0.05)


def test_the_command_writes_what_is_asked_for(heeler):
    assert "level2" in heeler("pursuit fly --episodes 3 --step-limit 2")
    assert "need a folder" in heeler("pursuit fly --video", status=2)
    assert not list(Path().iterdir())
    figures = heeler("pursuit fly --episodes 2 --step-limit 2 --out f --tracks --video --json")
    assert {"capture_rate", "grid_capture_rate", "crashes"} <= figures.keys()
    assert pd.read_csv("f/games.csv")["evader"].tolist() == ["level0", "level1"]
    track = pd.read_csv("f/tracks/0001-interceptor.csv")
    assert (len(track), track["time"].iloc[-1], track["up"].iloc[0]) == (61, 6, 6)
    with av.open("f/flight.mp4") as video:
        assert (video.streams.video[0].frames, next(video.decode()).width) == (120, 1680)


def test_it_needs_no_opengl(tmp_path):
    line = f"pursuit fly --episodes 1 --step-limit 1 --video --out {tmp_path}"
    program = "from heeler.cli import launch; launch()"
    screenless = {k: v for k, v in os.environ.items() if k != "DISPLAY"} | {"MUJOCO_GL": "disable"}
    subprocess.run([sys.executable, "-c", program, *line.split()], env=screenless, check=True)
    assert (tmp_path / "flight.mp4").exists()
