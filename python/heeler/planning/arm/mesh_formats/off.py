"""Parses OFF. trimesh returns only triangle fans, which are wrong for concave faces."""

import re

from heeler.planning.arm.mesh_formats.triangle_mesh import TriangleMesh, triangulate_polygons


def parse_off(content: bytes) -> TriangleMesh:
    """Returns the faces in `content`, or raises `ValueError`."""
    text = re.sub(rb"#[^\r\n]*", b"", content).replace(b",", b".").lstrip()
    if not (header := re.match(rb"(?:(?:ST)?C?N?OFF)?\s*(\d+)\s+(\d+)(?:[ \t]+\d+)?(?!\S)", text)):
        raise ValueError(f"unsupported header {text[:20]!r}: expected three-dimensional ASCII OFF")
    start, end = int(header[1]), int(header[1]) + int(header[2])
    rows = [row for line in text[header.end() :].splitlines() if (row := line.split())]
    if len(rows) < end:
        raise ValueError(f"unexpected end of file: expected {end:,} lines, got {len(rows):,}")
    if any(len(row) > 2 for row in rows[end:]):  # not an edge
        raise ValueError("data follows the last face that the header declares")
    # Normals, colors and texture coordinates may follow the values on each line.
    points = [(float(x), float(y), float(z)) for x, y, z, *_ in rows[:start]]
    indices = [int(index) for size, *row in rows[start:end] for index in row[: int(size)]]
    return triangulate_polygons(points, indices, [int(row[0]) for row in rows[start:end]])
