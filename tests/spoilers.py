"""Damages files at random, each in the terms of its own format."""

import copy
import json
import re
import warnings
from xml.etree import ElementTree

import numpy as np
import safetensors
import safetensors.numpy
import yaml

ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 2, 3, 7, 0.5, -0.5, 1e-300, 1e39, 1e308, 10**5, 10**9, 2**64),
    *(10**400, float("nan"), float("inf"), "", " ", "x", "1", "1e3", "a\0b", "é" * 300, "\ud800"),
    *([], [0], [[]], [None], [1, 2], [0, 0, 0], ["a", "b"], [[1, 2], [3]], [{}], {}, {"x": 1}),
]
ODD_WORDS = [
    *("", " ", "0", "-1", "1e-320", "1e39", "1e999", "nan", "-inf", "9" * 30, "9" * 5000, "1_0"),
    *("\n", "\r", "\0", '"', "'", ",", ";", "\t", "#", "é", "\u0663", "\u212a", "0 0 0", "x"),
    *("[", "{", "]", ":", "&a ", "*a", "<<: ", "? ", "2001-13-45", "0x_", "=", "---\n", "map\n"),
    *("!!int ", "!!bool ", "!!set ", "!!binary ", "!!timestamp ", "!!float ", "[" * 1100),
]


def spoil_bytes(content, rng):
    at = rng.randrange(min(len(content), rng.choice([40, 200, 10**9])) + 1)
    end = at + rng.choice([1, 1, 2, 4, 30])
    middle = rng.choice([b"", rng.randbytes(end - at), b"\xff" * (end - at), bytes(end - at)])
    return content[:at] if rng.random() < 0.1 else content[:at] + middle + content[end:]


def spoil_text(content, rng):
    pattern = rng.choice([r"[-\w.]+|[^-\w.]", r"(?s).", r".*\n?"])
    parts = re.findall(pattern, content.decode("utf-8", "replace")) or [""]
    at, new = rng.randrange(len(parts)), rng.choice(rng.choice([ODD_WORDS, ODD_WORDS, parts]))
    parts[at] = rng.choice(["", new, new, new + parts[at]])
    return "".join(parts).encode()


def spoil_tree(tree, rng):
    holder = [tree]
    places = [(holder, 0)]
    for parent, key in places:
        if isinstance(node := parent[key], dict | list):
            places += [(node, k) for k in (node if isinstance(node, dict) else range(len(node)))]
    (parent, key), (other, other_key) = rng.choice(places), rng.choice(places)
    if (choice := rng.random()) < 0.15 and parent is not holder:
        del parent[key]
    elif choice < 0.2 and isinstance(parent, list):
        parent.append(parent[key])
    else:
        parent[key] = copy.deepcopy(other[other_key] if choice < 0.35 else rng.choice(ODD_VALUES))
    return holder[0]


def spoil_json(content, rng):
    return json.dumps(spoil_tree(json.loads(content), rng)).encode()


def spoil_yaml(content, rng):
    return yaml.safe_dump(spoil_tree(yaml.safe_load(content), rng)).encode()


def spoil_xml(content, rng):
    root = ElementTree.fromstring(content)
    element, other = rng.choices(list(root.iter()), k=2)
    if (choice := rng.random()) < 0.15 and len(element):
        element.remove(rng.choice(list(element)))
    elif choice < 0.3:
        element.append(copy.deepcopy(other))
    elif choice < 0.4 or not element.attrib:
        element.tag = other.tag
    else:
        name = rng.choice(element.keys())
        words = element.attrib.pop(name).split() or [""]
        alike = [each.get(name) for each in root.iter() if name in each.attrib]
        odd = ["0", "-1", "1e-320", "1e-9", "50", "1e7", "-1e7", "1e300", "nan", "", "x"]
        words[rng.randrange(len(words))] = rng.choice(odd)
        if choice < 0.95:
            element.set(name, rng.choice(alike) if alike and choice < 0.55 else " ".join(words))
    return ElementTree.tostring(root)


def unpacked(content):
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    arrays = dict(sorted(safetensors.numpy.load(content).items()))
    return arrays, json.loads(header["__metadata__"]["heeler"])


def packed(arrays, description):
    arrays = {name: np.array(each, order="C") for name, each in arrays.items()}
    return safetensors.numpy.save(arrays, {"heeler": json.dumps(description)})


def spoil_tensors(content, rng):
    arrays, description = unpacked(content)
    if rng.random() < 0.6:
        return packed(arrays, spoil_tree(description, rng))
    old = np.atleast_1d(arrays.pop(name := rng.choice(list(arrays))))
    shapes = [old.T, old[:0], old[1:], old[..., 1:], old[None], old.ravel(), old.sum(), old[:1]]
    kinds = [old.astype(kind) for kind in (bool, np.int64, np.uint16, np.float64, np.complex64)]
    values = [np.full(old.shape, each) for each in (0.0, np.nan, np.inf, 1e300)]
    if rng.random() < 0.9:
        arrays[rng.choice([name] * 9 + ["x", f"{name}0"])] = rng.choice(shapes + kinds + values)
    return packed(arrays, description)


SPOILERS = {
    **dict.fromkeys([".json", ".zarray", ".zattrs", ".zgroup", ".gltf"], spoil_json),
    **dict.fromkeys([".csv", ".txt", ".map", ".scen", ".obj", ".off"], spoil_text),
    **dict.fromkeys([".urdf", ".srdf", ".dae"], spoil_xml),
    ".yaml": spoil_yaml,
    ".safetensors": spoil_tensors,
}


def spoil(path, rng):
    content, suffix = path.read_bytes(), "." + path.name.rpartition(".")[2]
    spoiler = SPOILERS.get(suffix, spoil_bytes)
    if (choice := rng.random()) < 0.3:
        is_text = spoiler not in (spoil_bytes, spoil_tensors)
        spoiler = spoil_text if is_text and choice < 0.22 else spoil_bytes
    with warnings.catch_warnings(action="ignore"):
        content = spoiler(content, rng)
        while spoiler in (spoil_text, spoil_bytes) and rng.random() < 0.4:
            content = spoiler(content, rng)
    path.write_bytes(content)
