"""A video of the city in three dimensions, beside the grid that the players see."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from heeler.envs import whole_number
from heeler.media.depth import Camera, Layer, prism
from heeler.media.rendering import Picture
from heeler.media.video import write_video
from heeler.pursuit.city import City
from heeler.pursuit.drawing import DRONES, TERRAIN, Painter, rgb
from heeler.pursuit.flight.blocks import CELL, blocks_of
from heeler.pursuit.flight.interface import Doubles, axes_of
from heeler.pursuit.flight.loop import STEP_SECONDS
from heeler.pursuit.flight.quadrotor import ROTORS
from heeler.pursuit.flight.results import KEPT_TRACKS, Flights, Played
from heeler.pursuit.pictures import title_of
from heeler.runs import PathLike

SIZE, FRAMES_PER_SECOND, FRAMES_PER_STEP = (960, 720), 30, 15
PALE = 0.35  # how far the city's colours are from the grid's towards white
DRONE_PIXELS = 11  # from its centre to a rotor, which is far larger than life


def _city(city: City, camera: Camera) -> Layer:
    layer, cube = Layer(camera), prism(4) / 2
    rows, columns = np.multiply(city.shape, CELL)
    layer.triangles(
        cube * [columns, rows, 1] + [columns / 2, -rows / 2, -0.5], rgb([TERRAIN["open"]])[0]
    )
    blocks = blocks_of(city)
    for kind, colour in TERRAIN.items():
        if boxes := [cube * block.size + block.centre for block in blocks if block.kind == kind]:
            layer.triangles(np.concatenate(boxes), 255 * PALE + (1 - PALE) * rgb([colour])[0])
    return layer


def _drones(camera: Camera, poses: Doubles) -> Layer:
    """At the last of these poses, each with its trail, and a line down to the ground."""
    layer, pixel = Layer(camera), 1 / camera.scale
    arms = np.pad(ROTORS / np.abs(ROTORS).max(), ((0, 0), (0, 1))) * DRONE_PIXELS * pixel * 0.7
    for track, colour in zip(poses.swapaxes(0, 1), rgb(list(DRONES.values())), strict=True):
        place, axes = track[-1, :3], axes_of(track[-1, 3:])
        down = np.linspace(place, place * [1, 1, 0], 8)
        parts = [(track[:, :3], 1.5), (down, 1), (place + arms @ axes, 4.5), (place[None], 4)]
        for points, pixels in parts:
            layer.spheres(np.column_stack([points, np.full(len(points), pixels * pixel)]), colour)
    return layer


def _frames(flights: Flights, game: Played) -> Iterator[Picture]:
    states, ticks = game.flown.states, game.flown.poses.astype(np.float64)
    city, steps = flights.config.cities[states[0]["map"]], len(states) - 1
    # Four times as many as there are frames, so that a trail is a line.
    times = np.linspace(0, len(ticks) - 1, 4 * steps * FRAMES_PER_STEP + 1)
    poses = ticks[np.rint(times).astype(int)]
    poses[..., :3] = np.apply_along_axis(
        lambda x: np.interp(times, range(len(x)), x), 0, ticks[..., :3]
    )

    rows, columns = np.multiply(city.shape, CELL)
    low, high = (
        poses[..., :2].min(axis=(0, 1)) - 12 * CELL,
        poses[..., :2].max(axis=(0, 1)) + 12 * CELL,
    )
    spans = np.clip([low, high], [0, -rows], [columns, 0]).T
    camera = Camera(np.array(list(itertools.product(*spans, (0, 16)))), -1.85, 0.95, SIZE)
    scene, painter = _city(city, camera), Painter(flights.config, SIZE[1])
    title = title_of(flights.team, game.evader)
    for step, state in enumerate(states):
        speed = STEP_SECONDS * FRAMES_PER_SECOND / FRAMES_PER_STEP
        grid = painter.paint(state, title, hint=f"{step * STEP_SECONDS:.0f} s, at {speed:.0f}x")
        for frame in range(FRAMES_PER_STEP if step < steps else FRAMES_PER_SECOND):
            shown = poses[: 4 * (step * FRAMES_PER_STEP + frame) + 1]
            yield np.hstack([scene.picture(_drones(camera, shown)), grid])


def save_flight_video(path: PathLike, flights: Flights, count: int = 1) -> None:
    """An MP4 of the first games."""
    count = whole_number("count", count, 1, min(len(flights.games), KEPT_TRACKS))
    frames = (frame for game in flights.games[:count] for frame in _frames(flights, game))
    write_video(Path(path), frames, FRAMES_PER_SECOND)
