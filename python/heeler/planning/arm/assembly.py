"""Puts a robot and a scene together for the core."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from heeler._core import planning as native
from heeler.planning.arm.collision_matrix import ANYTHING
from heeler.planning.arm.frames import IDENTITY, FrameResolver
from heeler.planning.arm.joints import Joint, Link
from heeler.planning.arm.robot import Robot, Setup
from heeler.planning.arm.scene import Object, SceneState
from heeler.planning.arm.shapes import Shape, cover
from heeler.planning.arm.srdf import Pair
from heeler.planning.worlds import Doubles
from heeler.settings import unknown, within


class Assembly(NamedTuple):
    """An immutable view of a robot in a snapshot of its scene. A query uses exactly one."""

    core: native.ArmWorld
    scene: SceneState
    links: tuple[Link, ...]
    """The robot's, and then one for each object that it holds."""
    names: tuple[str, ...]
    """Of those links, and then of each shape's object."""
    poses: dict[str, Doubles]
    """Of the objects that are not held, in the scene's frame."""

    def get_link_index(self, name: str) -> int:
        """Returns the index of a link or an attached object."""
        if name not in (names := self.names[: len(self.links)]):
            raise unknown("link", name, names)
        return names.index(name)

    def compute_link_poses(self, states: Doubles, names: Sequence[str], threads: int) -> Doubles:
        """Returns [states, names, 4, 4] poses in the scene's frame, for [states, dims] states."""
        poses = self.core.place(states, [*map(self.get_link_index, names)], threads)
        is_at_origin = np.array_equal(self.scene.base, IDENTITY)
        return poses if is_at_origin else self.scene.base @ poses

    def compute_spheres(self, states: Doubles, threads: int) -> Doubles:
        """Returns [states, spheres, 4] centers and radii, link by link."""
        poses = self.compute_link_poses(states, self.names[: len(self.links)], threads)
        local = np.concatenate([link.spheres for link in self.links])
        owners = np.repeat(range(len(self.links)), [len(link.spheres) for link in self.links])
        frames = poses[:, owners, :3, :]
        centers = (frames[..., :3] * local[:, None, :3]).sum(axis=-1) + frames[..., 3]
        radii = np.broadcast_to(local[:, 3:], (*centers.shape[:-1], 1))
        return np.concatenate([centers, radii], axis=-1)

    def find_contacts(self, states: Doubles) -> list[tuple[str, str]]:
        """Returns the pairs of names that touch in any of the [states, dims] states."""
        return sorted({(self.names[a], self.names[b]) for a, b in self.core.count_contacts(states)})


@functools.lru_cache(maxsize=64)
def _spheres_round(shapes: tuple[Shape, ...]) -> tuple[Doubles, float]:
    return cover(shapes)


@functools.lru_cache(maxsize=64)
def _make_attached_link(name: str, parent: int, shapes: tuple[Shape, ...], pose: bytes) -> Link:
    """Equal arguments return the same `Link`, so that `Robot.core` finds its model in its cache."""
    joint = Joint("", "fixed", np.frombuffer(pose).reshape(4, 4))
    return Link(name, parent, joint, *_spheres_round(shapes))


def _check_names(robot: Robot, scene: SceneState) -> None:
    known = dict.fromkeys((*robot.link_names, *scene.objects))
    strict = (name for pair, known in scene.matrix.allowed.items() if known for name in pair)
    for name in scene.link_paddings:
        if name not in robot.link_names:
            hint = "pad it again" if name in known else f"pad({name!r}, 0) takes that back"
            raise ValueError(f"{name!r} was padded as a link, and is none: {hint}")
    for name in strict:
        if name != ANYTHING and name not in known:
            raise unknown("link or object", name, known)
    for name, scene_object in scene.objects.items():
        if name in robot.link_names:
            raise ValueError(f"the object {name} has the name of a link: give it another")
        if scene_object.held and scene_object.link not in robot.link_names:
            raise unknown(f"link, which holds {name},", scene_object.link, robot.link_names)
    if scene.objects and not any(len(link.spheres) for link in robot.links):
        raise ValueError(f"{robot.name} has no <collision> geometry, so nothing could stop it")


def _resolve_poses(robot: Robot, scene: SceneState) -> dict[str, Doubles]:
    """Returns each object's pose: in its link's frame if it is attached, or else in the scene's."""
    resolver = FrameResolver(robot, scene.joint_states)
    if scene.base_placement is not None:
        scene.base_placement.validate(robot, resolver)

    def resolve_pose(name: str, scene_object: Object) -> Doubles:
        with within(f"object {name}"):
            for frames in scene_object.frame_checks:
                first, second = (resolver.apply_transforms(frame, IDENTITY) for frame in frames)
                if not np.allclose(first, second, atol=1e-6):
                    raise ValueError(
                        "APPEND needs a header.frame_id that coincides with the frame in which the "
                        "object was added: use ADD to replace the object"
                    )
            return resolver.apply_transforms(scene_object.transforms, scene_object.pose)

    return {
        name: resolve_pose(name, scene_object)
        if scene_object.transforms or scene_object.frame_checks
        else scene_object.pose
        for name, scene_object in scene.objects.items()
    }


def assemble(
    robot: Robot,
    scene: SceneState,
    joints: tuple[str, ...],
    held: Mapping[str, float],
    hand: str,
    padding: float,
) -> Assembly:
    _check_names(robot, scene)
    poses, paddings = _resolve_poses(robot, scene), scene.link_paddings.copy()
    attached: list[Link] = []
    touch_links = {}
    for name, scene_object in scene.objects.items():
        if scene_object.link is not None:
            parent, pose = robot.link_index(scene_object.link), poses.pop(name).tobytes()
            attached.append(_make_attached_link(name, parent, scene_object.shapes, pose))
            paddings[name] = scene_object.padding + paddings.get(scene_object.link, 0)
            touch_links[name] = {scene_object.link, *scene_object.touch_links}
    links = (*robot.links, *attached)
    indices = {link.name: index for index, link in enumerate(links)}

    allowed_links = scene.matrix.find_allowed_links(robot, indices, poses)
    for name in touch_links:
        allowed_links[name] |= touch_links[name] & indices.keys()
    allowed = frozenset(Pair((a, b)) for a in indices for b in allowed_links[a] if a != b)
    enabled = scene.matrix.find_enabled_pairs(robot) - allowed
    arm = robot.core(
        Setup(
            joints,
            tuple(held.items()),
            tuple(attached),
            allowed - robot.skipped,
            tuple(paddings.items()),
            enabled,
        )
    )

    parts = [(name, shape) for name in poses for shape in scene.objects[name].shapes]
    forbidden = np.ones((len(parts), len(links)), np.bool_)
    for row, (name, _) in zip(forbidden, parts, strict=True):
        if allowed_links[name]:
            row[[indices[link] for link in allowed_links[name]]] = False
    in_scene = np.reshape([poses[name] @ shape.pose for name, shape in parts], (-1, 4, 4))
    radii = [shape.radius + scene.objects[name].padding + padding for name, shape in parts]
    core = native.ArmWorld(
        arm,
        names := [name for name, _ in parts],
        [shape.core for _, shape in parts],
        np.linalg.inv(scene.base) @ in_scene,
        np.array(radii, float),
        forbidden,
        robot.link_index(hand),
    )
    return Assembly(core, scene, links, (*indices, *names), poses)
