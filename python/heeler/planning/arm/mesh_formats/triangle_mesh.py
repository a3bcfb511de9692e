"""Builds one triangle mesh from polygons, or from the instances of a scene."""

from collections.abc import Iterable
from typing import Any

import mapbox_earcut
import numpy as np
from numpy.typing import ArrayLike, NDArray

from heeler._core import planning as native

# The [vertex_count, 3] vertices, and the [face_count, 3] indices into them.
TriangleMesh = tuple[NDArray[Any], NDArray[Any]]
NO_FACES = np.empty((0, 3), np.int64)


def triangulate_polygons(points: ArrayLike, indices: ArrayLike, sizes: ArrayLike) -> TriangleMesh:
    """Triangulates the polygons whose `indices` into `points` are concatenated, `sizes` of each."""
    vertices = np.asarray(points, np.float64).reshape(-1, 3)
    indices, sizes = np.asarray(indices), np.asarray(sizes, np.int64)
    if (invalid := indices[(indices < 0) | (indices >= len(vertices)) | (indices % 1 != 0)]).size:
        raise ValueError(f"vertex index {invalid[0]} is not an integer in [0, {len(vertices)})")
    if sizes.sum() != len(indices) or (sizes < 0).any():
        raise ValueError(f"the faces declare {sizes.sum()} indices, got {len(indices)}")
    faces, starts = [NO_FACES], np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes >= 3]):
        polygons = indices[starts[sizes == size, None] + np.arange(size)].astype(np.int64)
        fan = np.array([(0, index, index + 1) for index in range(1, size - 1)])
        if size > 3:  # A fan is exact unless one of its triangles faces the opposite way.
            areas = _compute_signed_areas(vertices[polygons[:, fan]])
            is_concave = areas.min(axis=1) < -1e-12 * areas.sum(axis=1)
            faces += [each[_clip_ears(vertices[each], fan)] for each in polygons[is_concave]]
            polygons = polygons[~is_concave]
        faces.append(polygons[:, fan].reshape(-1, 3))
    return vertices, np.concatenate(faces)


def _compute_signed_areas(triangles: NDArray[Any]) -> NDArray[Any]:
    """Returns the areas of [..., n, 3, 3] triangles along their total normal, times its length."""
    edges = np.diff(triangles, axis=-2)
    normals = np.cross(edges[..., 0, :], edges[..., 1, :])
    return np.asarray(np.vecdot(normals, normals.sum(axis=-2, keepdims=True)))


def _clip_ears(polygon: NDArray[Any], fan: NDArray[Any]) -> NDArray[Any]:
    """Triangulates an [n, 3] polygon. Returns `fan`, which covers it, if it intersects itself."""
    points = (polygon - polygon[0]) / np.ptp(polygon, axis=0).max()
    normal = np.cross(points, np.roll(points, -1, axis=0)).sum(axis=0)
    axis = np.abs(normal).argmax()
    plane = points.take([axis - 2, axis - 1], axis=1) * (1, np.sign(normal[axis]))
    # earcut omits collinear vertices, which would open a closed mesh. A tiny warp leaves none.
    plane += 1e-9 * np.sin(plane @ [[1031, 2053], [3079, -4099]] + 1)
    ears = mapbox_earcut.triangulate_float64(plane, np.array([len(plane)], np.uint32)).reshape(
        -1, 3
    )
    total_normal = np.cross(*np.diff(points[ears], axis=1).swapaxes(0, 1)).sum(axis=0)
    return ears if np.allclose(total_normal, normal, rtol=1e-6, atol=1e-7) else fan


def merge_instances(instances: Iterable[tuple[NDArray[Any], TriangleMesh]]) -> TriangleMesh:
    """Merges pairs of a 4 x 4 transform and a mesh. A mirrored mesh keeps its outward normals."""
    triangles, face_count = [], 0
    for matrix, (vertices, faces) in instances:
        if not np.abs(matrix[3] - (0, 0, 0, 1)).max() < 1e-5:
            raise ValueError(f"a node's matrix is not affine: its last row is {matrix[3]}")
        if (face_count := face_count + max(len(faces), 1)) > native.MAX_ITEMS:
            raise ValueError(f"the scene is over the limit of {native.MAX_ITEMS:,} triangles")
        faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]  # These join strips.
        faces = faces[:, ::-1] if np.linalg.det(matrix) < 0 else faces
        triangles.append(vertices[faces.ravel()] @ matrix[:3, :3].T + matrix[:3, 3])
    if not sum(map(len, triangles)):
        raise ValueError("the default scene instantiates no surface of the file's geometry")
    vertices = np.concatenate(triangles)
    return vertices, np.arange(len(vertices)).reshape(-1, 3)
