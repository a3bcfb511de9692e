"""Reads glTF and GLB with trimesh, after rejecting the features that trimesh would ignore."""

import io
import json
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import trimesh

from heeler.planning.arm.mesh_formats.triangle_mesh import NO_FACES, TriangleMesh, merge_instances

# trimesh decodes quantization. The other extensions affect only appearance or metadata.
ACCEPTED_EXTENSIONS = ("mesh_quantization", "materials_", "texture_", "lights_", "technique", "xmp")


def parse_gltf(content: bytes, read_buffer: Callable[[str], bytes]) -> TriangleMesh:
    """Returns the default scene, or raises `ValueError`. `read_buffer` reads a relative path."""
    buffers = {}
    if content.startswith(b"glTF"):
        if len(content) < max(20, int.from_bytes(content[8:12], "little")):
            raise ValueError(f"unexpected end of file after {len(content):,} bytes")
        json_end = 20 + int.from_bytes(content[12:16], "little")
        content, buffers["GLB chunk"] = content[20:json_end].rstrip(b"\0"), content[json_end + 8 :]
    tree = json.loads(content.decode(errors="replace"))
    _reduce_to_geometry(tree)
    if not tree.get("meshes"):
        return NO_FACES, NO_FACES
    for index, buffer in enumerate(tree["buffers"]):
        if index == 0 and buffers and "uri" not in buffer:
            buffer["uri"] = "GLB chunk"
        elif not (uri := buffer["uri"]).startswith("data:"):
            buffers[uri] = read_buffer(unquote(uri))
        if (uri := buffer["uri"]) in buffers and len(buffers[uri]) < buffer.get("byteLength", 0):
            raise ValueError(f"unexpected end of file in buffer {uri!r}")
    file = io.BytesIO(json.dumps(tree).encode())
    scene = trimesh.load_scene(file, "gltf", buffers, process=False, skip_materials=True)
    return merge_instances(
        (matrix, (mesh.vertices, mesh.faces))
        for matrix, name in (scene.graph[node] for node in scene.graph.nodes_geometry)
        if isinstance(mesh := scene.geometry[name], trimesh.Trimesh)
    )


def _reduce_to_geometry(tree: dict[str, Any]) -> None:
    """Removes from `tree` what has no bearing on geometry, and rejects unsupported features."""
    if not (version := str(tree["asset"].get("version", "2.0"))).startswith("2"):
        raise ValueError(f"glTF version {version:.20} is unsupported: expected 2.0")
    required = tree.get("extensionsRequired", ())
    features = [e for e in required if not e.partition("_")[2].startswith(ACCEPTED_EXTENSIONS)]
    nodes = tree.get("nodes", ())
    children = [child for node in nodes for child in node.get("children", ())]
    scene = (tree.get("scenes") or [{}])[tree.get("scene", 0)]
    if len(set(references := [*children, *scene.get("nodes", ())])) < len(references):
        features.append("a node with several parents")
    for index, node in enumerate(nodes):
        node.pop("camera", None)  # trimesh drops a camera node's transform and mesh.
        if "matrix" in node and node.keys() & {"translation", "rotation", "scale"}:
            features.append(f"node {index}, with both matrix and translation, rotation or scale,")
        if "mesh" not in node:
            continue
        features += [name for name in node.get("extensions", ()) if name.endswith("_instancing")]
        if "skin" in node:
            features.append(f"the skin of node {index}")
        if any(((mesh := tree["meshes"][node["mesh"]]) | node).get("weights", ())):
            features.append(f"the nonzero morph weight of node {index}")
        for primitive in mesh["primitives"] or [{}]:
            position = primitive["attributes"]["POSITION"]
            primitive["attributes"] = {"POSITION": position}
            extensions = primitive.pop("extensions", ())
            if primitive.get("mode", 4) not in range(7):
                features.append(f"primitive mode {primitive['mode']}")
            for accessor in (
                tree["accessors"][i] for i in (position, primitive.get("indices", position))
            ):
                if "sparse" in accessor:
                    features.append("a sparse accessor")
                elif "bufferView" not in accessor:  # trimesh substitutes zeros for compressed data.
                    features.append(" or ".join(extensions) or "an accessor without a bufferView")
    if features:
        raise ValueError(f"{features[0]:.200} is unsupported: export a static, uncompressed mesh")
    tree["scenes"], tree["scene"] = [scene], 0
