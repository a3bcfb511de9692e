"""Fetches VAMP's source release into build/, and builds native_vamp.cpp against it."""

import ctypes
import hashlib
import io
import platform
import re
import subprocess
import tarfile
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

import numpy as np

HERE = Path(__file__).parent
RELEASE = "vamp_planner-0.6.4"
SHA256 = "d3150c6b67ff941af9ad56480b31d3fb73b12211ea21dc684f7737b059f6daba"
INDEX = "https://pypi.org/simple/vamp-planner/"
FOLDER = HERE.parents[1] / "build" / RELEASE
# Those of its own CMake files.
FLAGS = [
    *("-std=c++17", "-O3", "-DNDEBUG", "-flto", "-fno-math-errno", "-fno-signed-zeros"),
    *("-fno-trapping-math", "-fno-rounding-math", "-ffp-contract=fast", "-w"),
    *(
        ["-march=native", "-mavx2", "-fassociative-math"]
        if platform.machine() == "x86_64"
        else ["-mcpu=native"]
    ),
]


def resources(robot):
    """The folder of a robot's URDF, SRDF, meshes and problems."""
    if not (FOLDER / "complete").exists():
        with urlopen(INDEX) as page:
            link = re.search(rf'href="([^"]*{RELEASE}\.tar\.gz)', page.read().decode())[1]
        with urlopen(urljoin(INDEX, link)) as download:
            content = download.read()
        if hashlib.sha256(content).hexdigest() != SHA256:
            raise SystemExit(f"{link} is not the release that this benchmark was written for")
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            archive.extractall(FOLDER.parent, filter="data")
        for path in FOLDER.glob("resources/*/problems.tar.bz2"):
            with tarfile.open(path) as archive:
                archive.extractall(path.parent, filter="data")
        (FOLDER / "complete").touch()
    return FOLDER / "resources" / robot


def build():
    resources("panda")
    sources = [HERE / "native_vamp.cpp", HERE / "vamp_nn/vamp/planning/nn.hh"]
    built = FOLDER / "native_vamp.so"
    if not built.exists() or any(each.stat().st_mtime > built.stat().st_mtime for each in sources):
        if not all(Path("/usr/include", name).exists() for name in ("eigen3", "pdqsort.h")):
            raise SystemExit("VAMP needs two libraries: apt install libeigen3-dev pdqsort-dev")
        folders = [HERE / "vamp_nn", FOLDER / "src/impl", "/usr/include/eigen3"]
        includes = [f"-I{folder}" for folder in folders]
        command = ["c++", *FLAGS, *includes, "-shared", "-fPIC", "-fno-semantic-interposition"]
        subprocess.run([*command, sources[0], "-o", built], check=True)
    library = ctypes.CDLL(built)
    floats, doubles = (np.ctypeslib.ndpointer(kind) for kind in (np.float32, np.float64))
    library.make_scene.argtypes = [floats, ctypes.c_int] * 2
    library.make_scene.restype = ctypes.c_void_p
    library.is_valid.argtypes = [ctypes.c_void_p, floats]
    library.solve.argtypes = [ctypes.c_void_p, floats, floats, doubles]
    library.is_valid.restype = library.solve.restype = ctypes.c_bool
    return library


class Problem:
    """`obstacles` are ("box", pose, size) and ("capsule", pose, (radius, height))."""

    def __init__(self, library, obstacles, start, goal):
        boxes, capsules = [], []
        for kind, pose, size in obstacles:
            centre, axes = pose[:3, 3], pose[:3, :3].T
            if kind == "box":
                boxes.append([*centre, *axes.ravel(), *np.divide(size, 2)])
            else:
                half = axes[2] * size[1] / 2
                capsules.append([*(centre + half), *(centre - half), size[0]])
        self.library, self.ends = library, np.float32([start, goal])
        self.scene = library.make_scene(
            np.float32(boxes), len(boxes), np.float32(capsules), len(capsules)
        )
        self.valid = all(library.is_valid(self.scene, end) for end in self.ends)

    def solve(self):
        """Seconds of planning and of simplifying, the length after each, and the iterations."""
        figures = np.zeros(5)
        if not self.library.solve(self.scene, *self.ends, figures):
            raise SystemExit("VAMP did not solve a problem")
        return figures
