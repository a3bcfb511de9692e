"""Loads a mesh file as a collision shape."""

import codecs
from pathlib import Path

from numpy.typing import ArrayLike

from heeler.extras import needs_extra
from heeler.files import decoding, read_bytes
from heeler.planning.arm.shapes import Shape, mesh
from heeler.runs import PathLike
from heeler.settings import within

MAX_BYTES = 2**30
SUFFIXES = (".stl", ".obj", ".dae", ".ply", ".glb", ".gltf", ".off")


class EmptyMeshError(ValueError):
    """A mesh file is valid, but contains no geometry."""


def load_mesh(path: PathLike, scale: ArrayLike = 1.0, solid: bool = True) -> Shape:
    """Reads the triangles of an STL, OBJ, COLLADA, PLY, glTF, GLB or OFF file.

    Args:
        path: The file, whose suffix selects the format.
        scale: One factor, or one for each axis.
        solid: Whether the interior of a closed mesh is blocked.

    Returns:
        The shape, in meters.

    Raises:
        EmptyMeshError: The file is blank, or has neither vertices nor faces.
        ValueError: The file is missing or invalid, has only points and lines, or its geometry
            depends on an unsupported feature.
        ModuleNotFoundError: The `arm` extra is not installed.
    """
    path = Path(path)
    if not path.is_file():
        raise ValueError(f"the mesh {path} is missing")
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise ValueError(f"the mesh {path} has an unsupported format: use {', '.join(SUFFIXES)}")
    content = read_bytes(path, MAX_BYTES)
    if not content.removeprefix(codecs.BOM_UTF8).strip():
        raise EmptyMeshError(f"the mesh {path} is empty")

    with needs_extra("arm", f"the mesh {path}"):
        import trimesh  # noqa: F401 (checked on each call, while the readers are imported once)

        from heeler.planning.arm.mesh_formats import collada, gltf, obj, off, ply, stl

    def read_buffer(name: str) -> bytes:
        if not (buffer_path := path.parent / name).is_file():
            raise ValueError(f"its buffer {buffer_path} is missing")
        return read_bytes(buffer_path, MAX_BYTES)

    parsers = {".obj": obj.parse_obj, ".off": off.parse_off, ".ply": ply.parse_ply}
    parsers |= {".stl": stl.parse_stl, ".dae": collada.parse_collada}
    with decoding(message_prefix := f"the mesh {path} cannot be read"):
        if content.startswith(b"version https://git-lfs."):
            raise ValueError("it is a Git LFS pointer: run git lfs pull")
        if suffix not in (".stl", ".dae") and content[:2] in (b"\xff\xfe", b"\xfe\xff"):
            raise ValueError("it is UTF-16 text: save it as UTF-8")
        if suffix != ".stl":  # A binary header may begin with any bytes.
            content = content.removeprefix(codecs.BOM_UTF8)
        parse = parsers.get(suffix)
        vertices, faces = parse(content) if parse else gltf.parse_gltf(content, read_buffer)
    if not len(vertices):
        raise EmptyMeshError(f"the mesh {path} is empty")
    with within(message_prefix):
        if not len(faces):
            raise ValueError("it has points or lines, but no faces")
        return mesh(vertices, faces, scale, solid)
