"""Parses PLY. trimesh cannot read a binary file whose faces differ in size, as Blender's do."""

import io
import re
import struct
from typing import Any

import numpy as np

from heeler.planning.arm.mesh_formats.triangle_mesh import TriangleMesh, triangulate_polygons

TYPE_CODES = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"}
TYPE_CODES |= {"int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I"}
TYPE_CODES |= {"int64": "q", "uint64": "Q", "float16": "e", "float32": "f", "float64": "d"}
TYPE_CODES |= {"float": "f", "double": "d"}


def parse_ply(content: bytes) -> TriangleMesh:
    """Returns the faces in `content`, or raises `ValueError`."""
    header, *rest = re.split(rb"\n\s*end_header[ \t\r]*(?:\n|\Z)", content, maxsplit=1)
    encoding = re.search(rb"(?im)^\s*format\s+(ascii|binary_little|binary_big)", header)
    if not rest or not encoding:
        raise ValueError("expected a PLY header with 'format' and 'end_header'")
    order, codes = ">" if b"big" in encoding[1].lower() else "<", TYPE_CODES
    if encoding[1].lower() == b"ascii":  # packed as doubles, so that one decoder reads all formats
        rest[0] = np.array(rest[0].split(), "<f8").tobytes()
        codes = dict.fromkeys(codes, "d")
    body = io.BytesIO(rest[0])

    def read_values(type_name: str, count: int = 1) -> tuple[Any, ...]:
        layout = f"{order}{count}{codes[type_name]}"
        if len(data := body.read(size := struct.calcsize(layout))) < size:
            raise ValueError(f"unexpected end of file in element {name!r}")
        return struct.unpack(layout, data)

    points, indices, sizes = list[float](), list[float](), list[int]()
    for element in re.split(r"(?m)^\s*element\s", header.decode("latin-1").lower())[1:]:
        name, row_count = element.split()[:2]
        properties = re.findall(r"(?m)^\s*property\s+(?:list\s+(\S+)\s+)?(\S+)\s+(\S+)", element)
        if unknown := {each for row in properties for each in row[:2]} - {"", *codes}:
            raise ValueError(f"unsupported property type {min(unknown)!r:.40}")
        for _ in range(int(row_count) if properties else 0):
            row = {
                key: read_values(value_type, int(*read_values(size_type)) if size_type else 1)
                for size_type, value_type, key in properties
            }
            polygon = row.get("vertex_indices", row.get("vertex_index"))
            if name == "vertex":
                points += row["x"] + row["y"] + row["z"]
            elif name == "face" and polygon is not None:
                indices += polygon
                sizes.append(len(polygon))
            elif name in ("face", "tristrips") or (polygon and name != "edge"):
                raise ValueError(f"unsupported element {name!r} of {', '.join(row)}")
    if body.read().strip():
        raise ValueError("data follows the last element that the header declares")
    return triangulate_polygons(points, indices, sizes)
