"""Applies MoveIt's RobotState and CollisionObject messages to a scene."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from heeler.planning.arm import shapes
from heeler.planning.arm.frames import (
    IDENTITY,
    BasePlacement,
    FrameTransform,
    ObjectTransform,
    Transforms,
)
from heeler.planning.arm.meshes import load_mesh
from heeler.planning.arm.messages import Message, parse_coordinates
from heeler.planning.arm.packages import Packages, find_mesh
from heeler.planning.arm.poses import vector
from heeler.planning.arm.scene import Object, SceneState, make_object
from heeler.planning.worlds import Doubles, number
from heeler.settings import unknown, within

PRIMITIVES = {1: "box", 2: "sphere", 3: "cylinder", 4: "cone"}
OPERATIONS = {0: "add", 1: "remove", 2: "append", 3: "move"}


def read_primitive(message: Message) -> shapes.Shape:
    """Converts a SolidPrimitive."""
    kind = message.get_enum("type", PRIMITIVES, "primitive")
    count = {"box": 3, "sphere": 1}.get(kind, 2)
    sizes = vector(f"a {kind}'s dimensions", message.get_list("dimensions"), count)
    if kind == "box":
        return shapes.box(sizes)
    if kind == "sphere":
        return shapes.sphere(sizes[0])
    return (shapes.cone if kind == "cone" else shapes.cylinder)(sizes[1], sizes[0])


def find_object_frame(state: SceneState, name: str) -> tuple[str, Doubles] | None:
    """Looks up the frame "object" or "object/subframe".

    Returns:
        The object's name and the frame's pose relative to the object, or None for other frames.
    """
    if name in state.objects:
        return name, state.objects[name].subframes.get("", IDENTITY)
    owner, _, subframe = name.rpartition("/")
    if owner not in state.objects:
        return None
    subframes = state.objects[owner].subframes
    if subframe not in subframes:
        raise unknown(f"subframe of {owner}", subframe, filter(None, subframes))
    return owner, subframes[subframe]


class SceneUpdater:
    """Modifies a scene's state as MoveIt's PlanningScene does.

    Args:
        state: The state to modify.
        path: The file that the messages come from, to which mesh paths are relative.
        packages: The directory of each package:// name that is not found automatically.
    """

    def __init__(self, state: SceneState, path: Path, packages: Packages) -> None:
        self.state, self._path, self._packages = state, path, packages
        self._table = state.make_frame_table()

    def apply_joint_values(self, robot_state: Message) -> None:
        """Applies a RobotState's joint values and base pose."""
        values: dict[str, float] = {}
        for name, position in robot_state["joint_state"].zip_lists("name", "position"):
            value = number(f"joint {name}", position)
            if values.setdefault(str(name), value) != value:
                raise ValueError(f"joint {name} is given twice")
        # An earlier state is dropped once all its joints are overridden.
        earlier = (state for state in self.state.joint_states if state.keys() - values.keys())
        self.state.joint_states = (*earlier, values) if values else tuple(earlier)

        floating = robot_state["multi_dof_joint_state"]
        if names := floating.get_list("joint_names"):
            floating.zip_lists("joint_names", "transforms")
        if len(transforms := floating.get_list("transforms")) > 1:
            raise ValueError("several joints float, and only the base may")
        if transforms:
            self.state.base = transforms[0].to_matrix()
            frame = FrameTransform(self.state.make_frame_table(), floating.frame_id)
            joint = str(names[0]) if names else ""
            self.state.base_placement = BasePlacement(joint, frame, self.state.base)
        self._table = self.state.make_frame_table()

    def apply_attached_objects(self, robot_state: Message) -> None:
        """Attaches and detaches a RobotState's objects."""
        objects, entries = self.state.objects, robot_state.get_list("attached_collision_objects")
        has_joints = bool(
            robot_state["joint_state"].get_list("name")
            or robot_state["multi_dof_joint_state"].get_list("transforms")
        )
        # A state that mentions neither is_diff nor attached objects leaves them as they are.
        is_diff = robot_state.get_bool(
            "is_diff", "attached_collision_objects" not in robot_state.fields
        )
        operations = [entry["object"].get_enum("operation", OPERATIONS) for entry in entries]
        if has_joints and not is_diff:
            if set(operations) - {"add"}:
                raise ValueError(
                    "an attached object's operation other than ADD needs is_diff: true"
                )
            for name in [name for name, scene_object in objects.items() if scene_object.held]:
                del objects[name]
        for entry, operation in zip(entries, operations, strict=True):
            name, link = entry["object"].get_string("id"), entry.get_string("link_name")
            with within(f"attached object {name}"):
                if operation == "remove":
                    self._detach(name, link)
                elif operation == "move":
                    raise ValueError("the operation MOVE is not supported: attach it again")
                else:
                    self._attach(entry, name, link, operation)

    def _attach(self, entry: Message, name: str, link: str, operation: str) -> None:
        if not link:
            raise ValueError("link_name is missing")
        message, previous = entry["object"], self.state.objects.get(name)
        touch_links = tuple(map(str, entry.get_list("touch_links")))
        to_link = FrameTransform(self._table, link, inverse=True)
        if previous is not None and not previous.held and not _has_geometry(message):
            scene_object = dataclasses.replace(previous, transforms=(*previous.transforms, to_link))
        elif message.frame_id in ("", link.lstrip("/")):
            scene_object = self._read_object(message, ())
        else:
            scene_object = self._read_object(
                message, (*self._get_transforms(message.frame_id), to_link)
            )
        scene_object = dataclasses.replace(scene_object, link=link, touch_links=touch_links)
        if operation == "append" and previous is not None and previous.held:
            scene_object = _merge_objects(previous, scene_object)
        self.state.objects[name] = scene_object

    def _detach(self, name: str, link: str) -> None:
        """Moves an attached object into the world. Without `name`, all those on `link`, or all."""
        objects = self.state.objects
        names = [
            n
            for n, scene_object in objects.items()
            if scene_object.held and link in ("", scene_object.link)
        ]
        if name and name not in names:
            raise ValueError(f"it is not attached to {link or 'the robot'}")
        for detached in [name] if name else names:
            transforms = self._get_object_transforms(objects[detached])
            objects[detached] = dataclasses.replace(
                objects[detached], transforms=transforms, link=None, touch_links=()
            )

    def apply_world_object(self, message: Message, is_diff: bool) -> None:
        """Applies a CollisionObject of a whole scene, or of a diff."""
        name, objects = message.get_string("id"), self.state.objects
        with within(f"object {name}"):
            operation, previous = message.get_enum("operation", OPERATIONS), objects.get(name)
            if operation in ("remove", "move") and not is_diff:
                raise ValueError("its operation is not ADD, which needs is_diff and a base_scene")
            if operation == "remove":
                return self._remove(name)
            if previous is not None and previous.held:
                raise ValueError(f"it is attached to {previous.link}: detach it first")
            if operation == "add" and previous is not None and not is_diff:
                raise ValueError(f"the scene has a {name!r} already")
            transforms = self._get_transforms(message.frame_id)
            if operation == "move":
                objects[name] = _move_object(self.state.get_object(name), message, transforms)
            elif operation == "append" and previous is not None:
                objects[name] = _merge_objects(previous, self._read_object(message, transforms))
            else:
                objects[name] = self._read_object(message, transforms)

    def _remove(self, name: str) -> None:
        """Removes an object, or all without `name`. Attached objects stay."""
        for removed in [name] if name else list(self.state.objects):
            if not self.state.get_object(removed).held:
                del self.state.objects[removed]
                self.state.matrix.remove_name(removed)

    def _get_object_transforms(self, scene_object: Object) -> Transforms:
        """Returns the transforms that bring an object's pose into the scene's frame."""
        if scene_object.link is None:
            return scene_object.transforms
        return (*scene_object.transforms, FrameTransform(self._table, scene_object.link))

    def _get_transforms(self, frame: str) -> Transforms:
        """Returns the transforms from a header's frame to the scene's frame."""
        transform = FrameTransform(self._table, frame)
        if (found := find_object_frame(self.state, frame)) is None:
            return (transform,) if frame else ()
        owner = self.state.objects[found[0]]
        owner_transforms = self._get_object_transforms(owner)
        return (ObjectTransform(transform, owner.pose, owner_transforms, found[1]),)

    def _read_mesh(self, message: Message) -> shapes.Shape:
        scale = message.fields.get("dimensions", message.fields.get("scale", 1))
        if isinstance(scale, Mapping):
            scale = parse_coordinates(scale)
        if resource := message.get_string("resource"):
            return load_mesh(find_mesh(resource, self._path, self._packages), scale)
        vertices = [parse_coordinates(vertex) for vertex in message.get_list("vertices")]
        faces = [
            Message(face, "MeshTriangle").get_list("vertex_indices")
            if isinstance(face, Mapping)
            else face
            for face in message.get_list("triangles")
        ]
        return shapes.mesh(vertices, faces, scale)

    def _read_object(self, message: Message, transforms: Transforms) -> Object:
        if message.get_list("planes"):
            raise ValueError("planes are not supported: use a large box")
        if not _has_geometry(message):
            raise ValueError("it has no primitives and no meshes")
        parts = []
        for read_shape, kind, poses in (
            (read_primitive, "primitives", "primitive_poses"),
            (self._read_mesh, "meshes", "mesh_poses"),
        ):
            entries = message.get_list(kind)
            if len(entries) == 1 and not message.get_list(poses) and "pose" in message.fields:
                parts.append(read_shape(entries[0]))
            else:
                parts += [
                    read_shape(s).at(p.to_matrix()) for s, p in message.zip_lists(kind, poses)
                ]
        pose = message["pose"].to_matrix()
        if len(parts) == 1 and np.array_equal(pose, IDENTITY):  # MoveIt then uses the shape's frame
            pose, parts = parts[0].pose, [parts[0].centred()]
        pairs = message.zip_lists("subframe_names", "subframe_poses")
        subframes = {"": IDENTITY} | {str(name): frame.to_matrix() for name, frame in pairs}
        name = message.get_string("id")
        padding = self.state.objects[name].padding if name in self.state.objects else 0.0
        scene_object = make_object(name, parts, pose, padding)
        return _center_object(
            dataclasses.replace(scene_object, transforms=transforms, subframes=subframes)
        )


def _center_object(scene_object: Object) -> Object:
    """Makes the pose of an object with one shape that of its center, as `Scene` documents."""
    if len(scene_object.shapes) > 1 or np.array_equal(
        offset := scene_object.shapes[0].pose, IDENTITY
    ):
        return scene_object
    inverse, subframes = np.linalg.inv(offset), {"": IDENTITY, **scene_object.subframes}
    return dataclasses.replace(
        scene_object,
        shapes=(scene_object.shapes[0].centred(),),
        pose=scene_object.pose @ offset,
        subframes={name: inverse @ pose for name, pose in subframes.items()},
    )


def _has_geometry(message: Message) -> bool:
    return any(map(message.get_list, ("primitives", "meshes", "planes")))


def _move_object(scene_object: Object, message: Message, transforms: Transforms) -> Object:
    if _has_geometry(message):
        raise ValueError("the operation MOVE takes no geometry: use ADD to replace the object")
    own_frame, parts = scene_object.subframes.get("", IDENTITY), scene_object.shapes
    if poses := message.get_list("primitive_poses") + message.get_list("mesh_poses"):
        if len(poses) != len(parts):
            raise ValueError(f"it has {len(parts)} shapes, and MOVE gives {len(poses)} poses")
        pairs = zip(parts, poses, strict=True)
        parts = tuple(part.centred().at(own_frame @ pose.to_matrix()) for part, pose in pairs)
    pose = message["pose"].to_matrix() @ np.linalg.inv(own_frame)
    return _center_object(
        dataclasses.replace(scene_object, shapes=parts, pose=pose, transforms=transforms)
    )


def _merge_objects(first: Object, second: Object) -> Object:
    """Appends the shapes and subframes of `second` to `first`."""
    if first.link != second.link:
        raise ValueError(f"APPEND needs the link_name {first.link}, got {second.link}")
    offset = np.linalg.inv(first.pose) @ second.pose
    subframes = {name: offset @ pose for name, pose in second.subframes.items() if name}
    return dataclasses.replace(
        first,
        shapes=(*first.shapes, *(shape.at(offset) for shape in second.shapes)),
        touch_links=(*first.touch_links, *second.touch_links),
        subframes={**first.subframes, **subframes},
        frame_checks=(*first.frame_checks, (first.transforms, second.transforms)),
    )
