"""An arm of spheres among obstacles, in plain NumPy. It shares no code with heeler.

An obstacle is (kind, 4 x 4 pose, size): a "box" and its sides, a "sphere" and its radius, a
"cylinder" or "capsule" and its radius and height, "points" and (points, radius), or "triangles".
"""

import itertools
from xml.etree import ElementTree

import numpy as np


def turn(axis, angles):
    """[..., 4, 4], by Rodrigues' formula."""
    x, y, z = np.divide(axis, np.linalg.norm(axis))
    k = np.array([[0, -z, y, 0], [z, 0, -x, 0], [-y, x, 0, 0], [0, 0, 0, 0]])
    angles = np.asarray(angles, float)[..., None, None]
    return np.eye(4) + np.sin(angles) * k + (1 - np.cos(angles)) * (k @ k)


def shift(offsets):
    matrices = np.tile(np.eye(4), (*np.shape(offsets)[:-1], 1, 1))
    matrices[..., :3, 3] = offsets
    return matrices


def pose(position, quaternion=(0, 0, 0, 1)):
    *axis, w = quaternion
    size = np.linalg.norm(axis)
    return shift(position) @ (turn(axis, 2 * np.arctan2(size, w)) if size else np.eye(4))


def _numbers(element, name, default):
    return np.array((default if element is None else element.get(name, default)).split(), float)


def _origin(element):
    roll, pitch, yaw = _numbers(element.find("origin"), "rpy", "0 0 0")
    turned = turn((0, 0, 1), yaw) @ turn((0, 1, 0), pitch) @ turn((1, 0, 0), roll)
    return shift(_numbers(element.find("origin"), "xyz", "0 0 0")) @ turned


def _to_segment(points, a, b):
    t = ((points - a) @ (b - a) / max((b - a) @ (b - a), 1e-300)).clip(0, 1)
    return np.linalg.norm(points - a - t[..., None] * (b - a), axis=-1)


def to_triangle(points, corners):
    edges = list(zip(corners, np.roll(corners, -1, axis=0), strict=True))
    nearest = np.min([_to_segment(points, a, b) for a, b in edges], axis=0)
    normal = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    if np.linalg.norm(normal) < 1e-14:
        return nearest
    above = np.all([np.cross(b - a, points - a) @ normal > 0 for a, b in edges], axis=0)
    return np.where(above, abs((points - corners[0]) @ normal) / np.linalg.norm(normal), nearest)


def distance(points, obstacle):
    kind, place, size = obstacle
    p = (points - place[:3, 3]) @ place[:3, :3]
    if kind == "box":
        return np.linalg.norm(np.maximum(abs(p) - np.divide(size, 2), 0), axis=-1)
    if kind == "sphere":
        return np.linalg.norm(p, axis=-1) - size
    if kind == "points":
        return np.min([np.linalg.norm(p - point, axis=-1) for point in size[0]], axis=0) - size[1]
    if kind == "triangles":
        return np.min([to_triangle(p, corners) for corners in size], axis=0)
    out, up = np.hypot(p[..., 0], p[..., 1]), np.maximum(abs(p[..., 2]) - size[1] / 2, 0)
    if kind == "capsule":
        return np.hypot(out, up) - size[0]
    return np.hypot(np.maximum(out - size[0], 0), up)


class Arm:
    def __init__(self, urdf, joints, skipped):
        """A state has the values of `joints`. `skipped` are pairs of links."""
        root = ElementTree.parse(urdf).getroot()
        self.joints, self.elements = list(joints), {e.get("name"): e for e in root.findall("joint")}
        self.parents = {each.find("child").get("link"): each for each in root.findall("joint")}
        self.spheres = {
            link.get("name"): [
                (_origin(each)[:, 3], float(each.find("geometry/sphere").get("radius")))
                for each in link.findall("collision")
            ]
            for link in root.findall("link")
        }
        solid = [name for name, spheres in self.spheres.items() if spheres]
        skipped = set(map(frozenset, skipped))
        self.pairs = [p for p in itertools.combinations(solid, 2) if frozenset(p) not in skipped]

    def _value(self, states, name):
        if (mimic := self.elements[name].find("mimic")) is not None:
            leader = self._value(states, mimic.get("joint"))
            return leader * float(mimic.get("multiplier", 1)) + float(mimic.get("offset", 0))
        return states[:, self.joints.index(name)] if name in self.joints else np.zeros(len(states))

    def poses(self, states):
        """[states, 4, 4] for each link."""
        found = {}

        def pose_of(link):
            if link not in self.parents:
                return np.tile(np.eye(4), (len(states), 1, 1))
            if link not in found:
                joint = self.parents[link]
                found[link] = pose_of(joint.find("parent").get("link")) @ _origin(joint)
                if joint.get("type") != "fixed":
                    axis = _numbers(joint.find("axis"), "xyz", "1 0 0")
                    value = self._value(states, joint.get("name"))
                    slides = joint.get("type") == "prismatic"
                    along = value[:, None] * axis / np.linalg.norm(axis)
                    found[link] = found[link] @ (shift(along) if slides else turn(axis, value))
            return found[link]

        return {link: pose_of(link) for link in self.spheres}

    def clearance(self, states, obstacles):
        """[states]: the least gap between the arm and an obstacle or itself."""
        poses, balls = self.poses(np.asarray(states, float)), {}
        for link, spheres in self.spheres.items():
            if spheres:
                centres, radii = map(np.array, zip(*spheres, strict=True))
                balls[link] = (centres @ poses[link].transpose(0, 2, 1))[..., :3], radii
        centres, radii = (
            np.concatenate(each, axis=-min(each[0].ndim, 2))
            for each in zip(*balls.values(), strict=True)
        )
        gaps = [(distance(centres, each) - radii).min(axis=1) for each in obstacles]
        for a, b in self.pairs:
            apart = np.linalg.norm(balls[a][0][:, :, None] - balls[b][0][:, None], axis=-1)
            gaps.append((apart - balls[a][1][:, None] - balls[b][1]).min(axis=(1, 2)))
        return np.min([np.full(len(states), np.inf), *gaps], axis=0)


def states_along(path, per_radian):
    """Each edge is cut into equal parts, no longer than this."""
    counts = np.ceil(np.linalg.norm(np.diff(path, axis=0), axis=1) * per_radian).astype(int)
    edges = zip(path[:-1], path[1:], counts, strict=True)
    return np.concatenate([np.linspace(a, b, count + 1) for a, b, count in edges])
