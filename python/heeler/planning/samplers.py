"""The samplers: rules and networks that accept or reject each of a planner's uniform samples."""

import collections
import functools
import os
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from heeler._core import planning as native
from heeler.envs import Floats, whole_number
from heeler.files import interpreting
from heeler.learning.stored import load_arrays, save_arrays
from heeler.planning.worlds import World, article, number
from heeler.runs import PathLike
from heeler.settings import unknown

SHIPPED = ("flytrap", "flytrap_large", "streets", "pendulum", "table")
SAMPLER_FILE = "sampler.safetensors"
KIND = "sampler"

# For each layer, [outputs, 1 + inputs]: a bias and then the weights.
Layers = Sequence[Floats]


@dataclass(frozen=True)
class Rule:
    """A threshold on F: a sample's distance to its node, less that node's clearance."""

    name: ClassVar[str]
    threshold: float | None = None
    """In the world's units."""

    def __post_init__(self) -> None:
        if self.threshold is not None:
            object.__setattr__(self, "threshold", number("threshold", self.threshold))

    def __str__(self) -> str:
        return self.name if self.threshold is None else f"{self.name}:{self.threshold:g}"


class DynamicDomain(Rule):
    """Favours samples whose F is at most the threshold, which by default is the step."""

    name = "dynamic_domain"


class BallTree(Rule):
    """Favours samples whose F is at least the threshold, which by default is 0."""

    name = "ball_tree"


RULES = {rule.name: rule for rule in (DynamicDomain, BallTree)}


@dataclass(frozen=True, eq=False, repr=False)
class LearnedSampler:
    """A rejection network for each of some planners."""

    world_kind: str
    features: tuple[str, ...]
    networks: Mapping[str, Layers]
    onsets: Mapping[str, int] = field(default_factory=dict)
    """How many samples each planner takes unseen first. An easy problem cannot repay a network."""
    name: str = "learned"
    config: Mapping[str, Any] = field(default_factory=dict)
    """How it was trained."""

    def __post_init__(self) -> None:
        if len(set(self.features)) < len(self.features):
            raise ValueError("the sampler lists a feature twice")
        if not isinstance(self.networks, Mapping) or not isinstance(self.onsets, Mapping):
            raise ValueError("networks and onsets must be dicts, by planner")
        for planner, layers in self.networks.items():
            _check(layers, len(self.features))
            whole_number("an onset", self.onsets.get(planner, 0), 0, 2**62)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return (
            f"<LearnedSampler {self} for {', '.join(self.networks)} on {article(self.world_kind)}>"
        )

    def save(self, path: PathLike) -> None:
        arrays = {
            f"{planner}/{index}": layer
            for planner, layers in self.networks.items()
            for index, layer in enumerate(layers)
        }
        description: dict[str, Any] = {"world": self.world_kind, "features": self.features}
        description |= {"onsets": dict(self.onsets), "config": dict(self.config)}
        save_arrays(Path(path), KIND, arrays, description)

    def layers_for(self, world: World, planner: str) -> list[Floats]:
        """With a weight for each of the world's features, in its order."""
        if world.kind != self.world_kind:
            raise ValueError(
                f"the sampler {self} was trained on {article(self.world_kind)} world, "
                f"and does not fit {article(world.kind)} world"
            )
        if planner not in self.networks:
            raise ValueError(
                f"the sampler {self} has no network for {planner}, "
                f"only for {', '.join(self.networks)}"
            )
        offered = world.core.features()
        first, *rest = self.networks[planner]
        widened = np.zeros((len(first), 1 + len(offered)), np.float32)
        widened[:, [0, *(1 + i for i in feature_columns(offered, self.features))]] = first
        return [widened, *(layer.astype(np.float32, copy=False) for layer in rest)]


SamplerSource = PathLike | Rule | LearnedSampler


def feature_columns(offered: list[str], wanted: Sequence[str]) -> list[int]:
    for name in wanted:
        if name not in offered:
            raise unknown("feature", name, offered)
    return [offered.index(name) for name in wanted]


def shipped_for(problems: object) -> list[str]:
    """The name of the sampler that comes with a family, if these problems are one that has any."""
    return [problems] if isinstance(problems, str) and problems in SHIPPED else []


def load_sampler(source: SamplerSource) -> Rule | LearnedSampler | None:
    """Takes a name, a rule with its threshold ("ball_tree:2.5"), or a trained sampler's path.

    "uniform" gives None.
    """
    if isinstance(source, Rule | LearnedSampler):
        return source
    if not isinstance(source, str | os.PathLike):
        raise ValueError(
            f"a sampler is a name, a path, a rule or a LearnedSampler, not {source!r:.60}"
        )
    if source == "uniform":
        return None
    if isinstance(source, str):
        rule, colon, threshold = source.partition(":")
        if rule in RULES:
            return RULES[rule](number("threshold", threshold) if colon else None)
        if source in SHIPPED:
            return _read(Path(__file__).parent / "shipped" / f"{source}.safetensors", source, None)
    path = name = os.fspath(source)
    try:
        found = os.stat(path)  # noqa: PTH116 (pathlib would take as long as a plan)
    except FileNotFoundError:
        if "/" in name:
            raise ValueError(f"there is no sampler at {name}") from None
        raise unknown("sampler", name, ("uniform", *RULES, *SHIPPED, "a path")) from None
    if stat.S_ISDIR(found.st_mode):
        found = os.stat(path := f"{path}/{SAMPLER_FILE}")  # noqa: PTH116
    return _read(path, name, (found.st_ino, found.st_mtime_ns, found.st_size))


@functools.lru_cache(maxsize=32)
def _read(path: PathLike, name: str, version: object) -> LearnedSampler:
    """`version` makes a file that has changed miss the cache."""
    arrays, description = load_arrays(Path(path), KIND)
    counts = collections.Counter(key.partition("/")[0] for key in arrays)
    with interpreting(f"{path} is damaged"):
        networks = {
            planner: [arrays[f"{planner}/{i}"].astype(np.float32) for i in range(count)]
            for planner, count in sorted(counts.items())
        }
        features = tuple(map(str, description["features"]))
        onsets = {planner: description["onsets"].get(planner, 0) for planner in networks}
        config = dict(description["config"])
        return LearnedSampler(str(description["world"]), features, networks, onsets, name, config)


def _check(layers: Layers, inputs: int) -> None:
    for layer in layers:
        if np.shape(layer)[1:] != (1 + inputs,) or not 1 <= len(layer) <= native.MAX_WIDTH:
            raise ValueError(f"a layer with {inputs} inputs has the shape {np.shape(layer)}")
        if not np.isfinite(layer).all():
            raise ValueError("a weight is not finite")
        inputs = len(layer)
    if inputs != 1:
        raise ValueError(f"a network has {inputs} outputs")
