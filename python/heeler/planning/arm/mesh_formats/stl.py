"""Reads STL with trimesh, which skips incomplete solids and wrong facet counts without an error."""

import io
import re

import trimesh

from heeler.planning.arm.mesh_formats.triangle_mesh import TriangleMesh


def parse_stl(content: bytes) -> TriangleMesh:
    """Returns the facets of all solids in `content`, or raises `ValueError`."""
    if len(content) == 80 and b"facet" not in content.lower():
        content += bytes(4)  # Some exporters omit the facet count of an empty part.
    # A binary header may begin with "solid" too, but its facet count has a control character.
    if re.search(rb"[\0-\x08]", content[:84]):
        facet_count = int.from_bytes(content[80:84], "little")
        if len(content) < (size := 84 + 50 * facet_count):
            raise ValueError(f"unexpected end of file: the binary STL needs {size:,} bytes")
        if len(content) >= size + 50 and content[size:].strip(b"\0 \r\n"):
            raise ValueError(f"data follows the last facet: the header declares {facet_count:,}")
        content = bytes(80) + content[80:size]
    else:  # trimesh needs one solid without a name, and a line break after each vertex.
        sections = re.split(rb"solid(?:(?!facet\s+normal\s+[-+.\d])[^\r\n])*", content.lower())
        if len(sections) == 1:
            raise ValueError(f"expected binary STL or the keyword 'solid', got {content[:40]!r}")
        if not sections[-2].rstrip().endswith(b"end") or b"facet" in sections[-1]:
            raise ValueError("unexpected end of file: 'endsolid' is missing")
        body = b" ".join(sections).replace(b",", b".")
        facet_count = len(re.findall(rb"\bfacet\b", body))
        loops = re.findall(rb"loop((?:\s+vertex\s+\S+\s+\S+\s+\S+){3})\s+end", body)
        if len(loops) != facet_count or body.count(b"vertex") != 3 * facet_count:
            raise ValueError("a facet does not have exactly 3 vertices of 3 coordinates")
        rows = b" ".join(b"".join(loops).split()).replace(b"vertex", b"\nvertex")
        content = b"solid\n" + rows + b"\nendsolid"
    mesh = trimesh.load_mesh(io.BytesIO(content), "stl", process=False)
    return mesh.vertices, mesh.faces
