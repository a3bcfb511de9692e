"""The named objects round a robot."""

import contextlib
import dataclasses
import itertools
import os
import threading
import types
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from numpy.typing import ArrayLike

from heeler.planning.arm import shapes
from heeler.planning.arm.collision_matrix import ANYTHING, CollisionMatrix
from heeler.planning.arm.frames import (
    BasePlacement,
    FixedFrames,
    FrameTable,
    JointStates,
    PositionOverride,
    Transforms,
    replace_tables,
)
from heeler.planning.arm.meshes import load_mesh
from heeler.planning.arm.poses import ORIGIN, Pose, PoseLike
from heeler.planning.worlds import Doubles
from heeler.runs import PathLike
from heeler.settings import unknown

POINT_RADIUS = 0.005


@dataclass(frozen=True, eq=False)
class Object:
    shapes: tuple[shapes.Shape, ...]
    pose: Doubles
    """4 x 4. After `transforms`, it is in the scene's frame, or in that of `link`."""
    padding: float = 0.0
    transforms: Transforms = ()
    link: str | None = None
    """The link that it is attached to."""
    touch_links: tuple[str, ...] = ()
    """The links that it may touch while it is attached, besides `link`."""
    subframes: Mapping[str, Doubles] = field(default_factory=dict)
    """MoveIt's frames on the object, relative to `pose`. The object's own has the name ""."""
    frame_checks: tuple[tuple[Transforms, Transforms], ...] = ()
    """For each APPEND, the frames of the object and of the new shapes, which must coincide."""

    @property
    def held(self) -> bool:
        return self.link is not None


@dataclass(eq=False)
class SceneState:
    """All that a scene contains. It is never modified once `Scene.get_snapshot` has returned it."""

    base: Doubles
    joint_states: JointStates
    objects: dict[str, Object] = field(default_factory=dict)
    link_paddings: dict[str, float] = field(default_factory=dict)
    matrix: CollisionMatrix = field(default_factory=CollisionMatrix)
    fixed_frames: FixedFrames = field(default_factory=dict)
    base_placement: BasePlacement | None = None

    def copy(self) -> "SceneState":
        return dataclasses.replace(
            self,
            objects=self.objects.copy(),
            link_paddings=self.link_paddings.copy(),
            matrix=self.matrix.copy(),
        )

    def get_object(self, name: str) -> Object:
        if not isinstance(name, str) or name not in self.objects:
            raise unknown("object", name, self.objects or ["none, as the scene is empty"])
        return self.objects[name]

    def make_frame_table(self) -> FrameTable:
        return FrameTable(self.base, self.joint_states, self.fixed_frames)


class Scene:
    """Objects by name, in metres. A world follows each change of its scene.

    A pose is that of the object's centre: a `Pose`, a position or a 4 x 4 matrix. `padding` is a
    distance that the robot keeps from that object. `base` is the pose of the robot's base, and
    `joints` has values for those of its joints that a plan does not move.

    Any thread may change a scene. A query sees it as it was before a change, or after it. Changes
    inside `with scene.lock:` become visible together.
    """

    def __init__(self, base: PoseLike = ORIGIN, joints: Mapping[str, float] | None = None) -> None:
        self.__setstate__(SceneState(Pose.of(base).matrix, (dict(joints or {}),)))

    def __repr__(self) -> str:
        return f"<Scene of {len(self._state.objects)} objects>"

    def __getstate__(self) -> SceneState:
        return self.get_snapshot()

    def __setstate__(self, state: SceneState) -> None:
        self._state = self._snapshot = state
        self.lock = threading.RLock()
        """Changes inside `with scene.lock:` become visible to other threads together."""

    def get_snapshot(self) -> SceneState:
        """Returns the present state. The next change works on a copy, and leaves it as it is."""
        with self.lock:
            self._snapshot = self._state
            return self._state

    @contextlib.contextmanager
    def edit(self) -> Iterator[SceneState]:
        """Yields the state to modify, with the lock held."""
        with self.lock:
            if self._state is self._snapshot:
                self._state = self._state.copy()
            yield self._state

    @property
    def objects(self) -> Mapping[str, Object]:
        return types.MappingProxyType(self.get_snapshot().objects)

    @property
    def base(self) -> Doubles:
        return self._state.base

    @property
    def joints(self) -> Mapping[str, float]:
        return types.MappingProxyType(
            {k: v for state in self._state.joint_states for k, v in state.items()}
        )

    @property
    def allowed(self) -> Mapping[frozenset[str], bool]:
        return types.MappingProxyType(self.get_snapshot().matrix.allowed)

    @property
    def link_paddings(self) -> Mapping[str, float]:
        return types.MappingProxyType(self.get_snapshot().link_paddings)

    def copy(self, base: PoseLike | None = None, joints: Mapping[str, float] | None = None) -> Self:
        """One that changes apart from this, with the same `base` and `joints` or others."""
        state = self.get_snapshot()
        changes: dict[str, Any] = {} if base is None else {"base": Pose.of(base).matrix}
        if joints is not None:
            changes["joint_states"] = (dict(joints),)
        if changes:  # objects in a link's frame follow that link
            state = dataclasses.replace(state.copy(), **changes)
            for name, scene_object in state.objects.items():
                if scene_object.transforms:
                    transforms = replace_tables(scene_object.transforms, changes)
                    state.objects[name] = dataclasses.replace(scene_object, transforms=transforms)
        result = object.__new__(type(self))
        result.__setstate__(state)
        return result

    def add_box(
        self, name: str, size: ArrayLike, pose: PoseLike = ORIGIN, padding: float = 0
    ) -> None:
        """`size` is its whole length along x, y and z."""
        self.add(name, [shapes.box(size)], pose, padding)

    def add_sphere(
        self, name: str, radius: float, pose: PoseLike = ORIGIN, padding: float = 0
    ) -> None:
        self.add(name, [shapes.sphere(radius)], pose, padding)

    def add_cylinder(
        self, name: str, radius: float, height: float, pose: PoseLike = ORIGIN, padding: float = 0
    ) -> None:
        """Its axis is z."""
        self.add(name, [shapes.cylinder(radius, height)], pose, padding)

    def add_capsule(
        self, name: str, radius: float, height: float, pose: PoseLike = ORIGIN, padding: float = 0
    ) -> None:
        """A cylinder of this height, with half a sphere on each end."""
        self.add(name, [shapes.capsule(radius, height)], pose, padding)

    def add_mesh(
        self,
        name: str,
        mesh: PathLike | tuple[ArrayLike, ArrayLike],
        pose: PoseLike = ORIGIN,
        padding: float = 0,
        *,
        scale: ArrayLike = 1.0,
        solid: bool = True,
    ) -> None:
        """`mesh` is a file, or vertices and faces. A closed one has an inside if `solid`."""
        if isinstance(mesh, str | os.PathLike):
            shape = load_mesh(mesh, scale, solid)
        elif isinstance(mesh, tuple | list) and len(mesh) == 2:
            shape = shapes.mesh(*mesh, scale, solid)
        else:
            raise ValueError(f"a mesh is a file, or (vertices, faces), not {mesh!r:.60}")
        self.add(name, [shape], pose, padding)

    def add_cloud(
        self,
        name: str,
        points: ArrayLike,
        pose: PoseLike = ORIGIN,
        padding: float = 0,
        *,
        radius: float = POINT_RADIUS,
    ) -> None:
        """Each of the [..., 3] points is a ball. `ArmWorld.without_robot` drops the robot's own."""
        self.add(name, [shapes.cloud(points, radius)], pose, padding)

    def add(
        self, name: str, parts: Sequence[shapes.Shape], pose: PoseLike = ORIGIN, padding: float = 0
    ) -> None:
        added = make_object(name, parts, Pose.of(pose).matrix, shapes.length("padding", padding))
        with self.edit() as state:
            if name in state.objects:
                raise ValueError(f"the scene has a {name!r} already: move it, or remove it first")
            state.objects[name] = added

    def move(self, name: str, pose: PoseLike) -> None:
        """With a position alone, the object keeps its orientation."""
        target = Pose.of(pose)
        with self.lock:
            if (current := self[name]).held:
                raise ValueError(f"{name} is held by {current.link}: put it down first")
            transforms = [t for t in current.transforms if not isinstance(t, PositionOverride)]
            if target.oriented:
                self.change(name, pose=target.matrix, transforms=())
            elif transforms:  # its orientation depends on the robot
                self.change(name, transforms=(*transforms, PositionOverride(target.matrix[:3, 3])))
            else:
                matrix = current.pose.copy()
                matrix[:3, 3] = target.matrix[:3, 3]
                self.change(name, pose=matrix)

    def remove(self, name: str) -> None:
        """The contacts that were allowed for it go with it."""
        with self.edit() as state:
            state.get_object(name)
            del state.objects[name]
            state.matrix.remove_name(name)

    def pad(self, name: str, padding: float) -> None:
        """Sets the distance that an object keeps from the robot, or a link from all objects."""
        padding = shapes.length("padding", padding)
        with self.edit() as state:
            state.link_paddings.pop(name, None)
            if name in state.objects:
                self.change(name, padding=padding)
            elif padding:
                state.link_paddings[name] = padding

    def allow(
        self,
        first: str | Iterable[str],
        second: str | Iterable[str] = ANYTHING,
        *,
        known: bool = True,
    ) -> None:
        """Lets these objects or links touch those, or by default anything.

        If they need not be `known`, a name that the world lacks is passed over.
        """
        pairs = _pairs(first, second)
        with self.edit() as state:
            state.matrix.allowed |= dict.fromkeys(pairs, known)

    def forbid(self, first: str | Iterable[str], second: str | Iterable[str] = ANYTHING) -> None:
        """Takes back what `allow` allowed: by default, all of it for `first`."""
        pairs = _pairs(first, second)
        with self.edit() as state:
            state.matrix.forbid_pairs(pairs)

    def change(self, name: str, **fields: Any) -> None:
        with self.edit() as state:
            state.objects[name] = dataclasses.replace(state.get_object(name), **fields)

    def __getitem__(self, name: str) -> Object:
        with self.lock:
            return self._state.get_object(name)

    def __contains__(self, name: object) -> bool:
        with self.lock:
            return name in self._state.objects


def make_object(name: str, parts: Sequence[shapes.Shape], pose: Doubles, padding: float) -> Object:
    """Builds an object. Raises `ValueError` if its name or one of its shapes is invalid."""
    if not isinstance(name, str) or not name:
        raise ValueError(f"an object's name must be some text, not {name!r:.60}")
    for part in parts:
        _ = part.core  # the core validates the shape
    return Object(tuple(parts), pose, padding)


def _pairs(*sides: str | Iterable[str]) -> list[frozenset[str]]:
    lists = [list(s) if isinstance(s, Iterable) and not isinstance(s, str) else [s] for s in sides]
    for name in itertools.chain(*lists):
        if not isinstance(name, str):
            raise ValueError(f"an object's or a link's name must be text, not {name!r:.60}")
    return [frozenset((a, b)) for a, b in itertools.product(*lists) if a != b]
