"""Pictures and videos of an arm's motion."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from heeler.media.depth import Camera, Layer
from heeler.media.video import write_video
from heeler.planning.arm.poses import moved
from heeler.planning.arm.shapes import Shape
from heeler.planning.arm.trajectory import Timing, sample_trajectory
from heeler.planning.arm.world import ArmWorld
from heeler.planning.worlds import Doubles
from heeler.runs import PathLike

START, GOAL, ARM, HELD, TRACE = (
    (70, 170, 80),
    (225, 85, 70),
    (95, 140, 215),
    (245, 190, 40),
    (30, 30, 30),
)
FIRST = (215, 200, 175)  # the first object's colour, as that is often a table
OTHERS = ((160, 180, 200), (170, 195, 160), (200, 170, 185), (175, 165, 205), (170, 170, 170))
SIZE, FRAMES_PER_SECOND = (960, 720), 30


def _along(path: Doubles, count: int) -> Doubles:
    """States at even distances."""
    gone = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
    return np.column_stack([np.interp(np.linspace(0, gone[-1], count), gone, c) for c in path.T])


def _compute_hand_positions(world: ArmWorld, states: Doubles) -> Doubles:
    """Returns [count, 3] positions of the end effector, or of all candidates if it is ambiguous."""
    return world.forward_kinematics(states, world.hand_candidates)[..., :3, 3].reshape(-1, 3)


def _camera(motions: Iterable[tuple[ArmWorld, Doubles]]) -> Camera:
    """From one side, and a little behind the base, where shelves are open."""
    balls, hands = [], []
    for world, states in motions:
        hands.append(_compute_hand_positions(world, states[[0, -1]]) - world.scene.base[:3, 3])
        points = np.pad(_compute_hand_positions(world, states), ((0, 0), (0, 1)))
        balls += [world.spheres(states).reshape(-1, 4), points]
    every, (x, y, _) = np.concatenate(balls), np.concatenate(hands).mean(axis=0)
    room = every[:, 3:] + 0.12 * np.ptp(every[:, :3], axis=0).max()
    points = np.concatenate([every[:, :3] + room * side for side in (*np.eye(3), *-np.eye(3))])
    return Camera(points, np.arctan2(y, x) - 2.1, 0.6, SIZE)


def _draw_shape(layer: Layer, shape: Shape, colour: ArrayLike) -> None:
    if shape.form != "points" and not shape.radius:
        return layer.triangles(shape.triangles(), colour)
    # A cloud, or the line of a capsule, which for a sphere is one point.
    line = np.linspace(-1, 1, 48 if shape.numbers.any() else 1)[:, None]
    points = moved(shape.pose, shape.numbers if shape.form == "points" else line * shape.numbers)
    layer.spheres(np.column_stack([points, np.full(len(points), shape.radius)]), colour)


def _scene(camera: Camera, world: ArmWorld) -> Layer:
    layer = Layer(camera)
    for index, (name, pose) in enumerate(world.assembly.poses.items()):
        kin = zlib.crc32(name.partition("_")[0].encode(errors="replace"))
        for shape in world.scene[name].shapes:
            _draw_shape(layer, shape.at(pose), OTHERS[kin % len(OTHERS)] if index else FIRST)
    return layer


def _draw_arm(layer: Layer, world: ArmWorld, state: Doubles, colour: ArrayLike) -> Layer:
    own = sum(len(link.spheres) for link in world.robot.links)
    spheres = world.spheres(state)
    return layer.spheres(spheres[:own], colour).spheres(spheres[own:], HELD)


def draw_motion(axes: Axes, world: ArmWorld, start: Any, goal: Any, path: Doubles) -> None:
    """The arm at both ends and half way, with the hand's line. Without a path, the ends alone."""
    world = world.copy()
    states = (
        _along(path, 400) if len(path) else np.vstack(world.resolve_query(start, goal, 0)[1:3])[:2]
    )
    camera = _camera([(world, states[:: max(1, len(states) // 20)]), (world, states[-1:])])
    arms = Layer(camera)
    poses = {"start": (0, START), "half way": (len(states) // 2, ARM), "goal": (-1, GOAL)}
    for name, (index, colour) in poses.items():
        if name != "half way" or len(path):
            _draw_arm(arms, world, states[index], colour)
            axes.fill([], [], color=np.divide(colour, 255), label=name)
    if len(path):
        hands = _compute_hand_positions(world, states)
        arms.spheres(np.column_stack([hands, np.full(len(hands), 2.5 / camera.scale)]), TRACE)
        axes.plot([], [], color=np.divide(TRACE, 255), label="the hand's way")
    axes.imshow(_scene(camera, world).picture(arms))
    axes.set_axis_off()


def save_motion(path: PathLike, *motions: tuple[ArmWorld, ArrayLike], **timing: Any) -> None:
    """Writes an MP4 of each (world, path) in turn, in real time. The keywords are `time_path`'s.

    Each world is drawn as it is now, so keep a `world.copy()` before its scene changes. Unlike
    `time_path`, it accepts a path that collides.
    """
    if not motions or not all(
        isinstance(each, tuple | list) and len(each) == 2 for each in motions
    ):
        raise ValueError("a video needs one or more (world, path)")
    timing |= {"rate": FRAMES_PER_SECOND}
    timed = [
        (world.copy(), sample_trajectory(world, states, Timing(**timing)).positions)
        for world, states in motions
    ]
    camera = _camera((world, _along(states, 20)) for world, states in timed)
    scenes = ((world, _scene(camera, world), states) for world, states in timed)
    pictures = (
        scene.picture(_draw_arm(Layer(camera), world, state, ARM))
        for world, scene, states in scenes
        for state in (*states, *states[[-1] * (FRAMES_PER_SECOND // 4)])
    )
    write_video(Path(path), pictures, FRAMES_PER_SECOND)


def draw_from_above(axes: Axes, world: ArmWorld, points: Doubles) -> None:
    """The outlines of the scene's objects, round these [n, 3] points."""
    camera = Camera(points, -np.pi / 2, np.pi / 2, (600, 600))
    heights = _scene(camera, world).heights.reshape(600, 600).clip(-1e9)
    edges = np.hypot(*np.gradient(heights)) > 3
    corners = np.linalg.solve(camera.matrix, [[0, 600], [600, 0], [0, 0], [1, 1]])
    shown = np.ma.masked_array(edges, ~edges)
    axes.imshow(
        shown,
        cmap="gray_r",
        vmin=0,
        vmax=1.3,
        extent=corners[:2].ravel().tolist(),
        zorder=1,
        interpolation="nearest",
    )
