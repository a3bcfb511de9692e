"""Parses Wavefront OBJ. trimesh drops indented lines and misreads relative indices."""

import array
import re

from heeler.planning.arm.mesh_formats.triangle_mesh import TriangleMesh, triangulate_polygons

# The statements that define no surface.
IGNORED_STATEMENTS = frozenset(
    (
        *(b"vt", b"vn", b"vp", b"vc", b"vw", b"g", b"o", b"s", b"mg", b"p", b"l"),
        *(b"usemtl", b"mtllib", b"usemap", b"maplib", b"shadow_obj", b"trace_obj"),
        *(b"bevel", b"c_interp", b"d_interp", b"lod", b"ctech", b"stech"),
        *(b"cstype", b"deg", b"bmat", b"step", b"curv", b"curv2", b"parm", b"sp", b"end"),
    )
)


def parse_obj(content: bytes) -> TriangleMesh:
    """Returns the faces of all objects and groups in `content`, or raises `ValueError`."""
    coordinates, indices, vertex_counts = array.array("d"), array.array("q"), array.array("q")
    # Comments are removed first: one that ends in a backslash does not continue on the next line.
    text = re.sub(rb"#[^\r\n]*", b"", content.rstrip(b"\0\x1a"))
    text = re.sub(rb"\\[ \t]*(?:\r\n?|\n)(?![vf]\s)", b" ", text).replace(b",", b".")
    for line in text.splitlines():
        keyword, *values = line.split() or [b"g"]
        if keyword == b"v":
            if len(values) < 3:
                raise ValueError(f"the vertex {line!r:.60} has fewer than 3 coordinates")
            # The specification ignores the weight for a polygon, and ROS divides by it.
            if len(values) == 4 and float(values[3]) != 1:
                raise ValueError(f"the vertex {line!r:.60} has an unsupported weight")
            coordinates.extend(map(float, values[:3]))
        elif keyword in (b"f", b"fo"):
            for value in values:
                index = int(value.partition(b"/")[0])
                indices.append(index - 1 if index >= 0 else index + len(coordinates) // 3)
            vertex_counts.append(len(values))
        elif keyword == b"surf":
            raise ValueError("free-form surfaces ('surf') are unsupported: export polygons")
        elif keyword not in IGNORED_STATEMENTS:
            raise ValueError(f"unsupported statement {line!r:.60}")
    # Elsewhere, a face of two vertices is a line.
    if re.search(rb"[\r\n]f(?:[ \t]+\S+){0,2}[ \t]*\Z", text[-200:]):
        raise ValueError("unexpected end of file in a face")
    return triangulate_polygons(coordinates, indices, vertex_counts)
