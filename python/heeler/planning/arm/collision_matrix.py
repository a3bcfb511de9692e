"""Which links and objects may touch: MoveIt's allowed collision matrix, and a user's additions."""

import itertools
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from heeler.planning.arm.robot import Robot
from heeler.planning.arm.srdf import Pair

ANYTHING = ""  # as one name of an allowed pair


@dataclass
class CollisionMatrix:
    """An allowed pair takes precedence over a forbidden one, and both over the defaults."""

    allowed: dict[Pair, bool] = field(default_factory=dict)
    """Each pair that may touch, and whether an unknown name in it is an error."""
    forbidden: set[Pair] = field(default_factory=set)
    defaults: dict[str, bool] = field(default_factory=dict)
    """Whether a name may touch the names that it has no entry with. Two defaults are ANDed."""
    replaces_srdf: bool = False

    def copy(self) -> "CollisionMatrix":
        return CollisionMatrix(
            self.allowed.copy(), self.forbidden.copy(), self.defaults.copy(), self.replaces_srdf
        )

    def remove_name(self, name: str) -> None:
        self.allowed = {pair: value for pair, value in self.allowed.items() if name not in pair}
        self.forbidden = {pair for pair in self.forbidden if name not in pair}
        self.defaults.pop(name, None)

    def forbid_pairs(self, pairs: Collection[Pair]) -> None:
        """Revokes these pairs. A pair with `ANYTHING` revokes all pairs of its other name."""
        for pair in (pair for pair in pairs if ANYTHING not in pair):
            for name in pair:
                if Pair((name, ANYTHING)) in self.allowed:
                    raise ValueError(f"{name} may touch anything: forbid({name!r}) ends that")
            if pair not in self.allowed and not _combine_defaults(self.defaults, pair):
                raise ValueError(f"the scene does not allow {' and '.join(sorted(pair))} to touch")
        for pair in pairs:
            names = pair - {ANYTHING}
            revoked = [entry for entry in self.allowed if names <= entry]
            for entry in revoked:
                del self.allowed[entry]
            if self.replaces_srdf:
                self.forbidden.update(e for e in (pair, *revoked) if ANYTHING not in e)
                self.defaults |= dict.fromkeys(names if ANYTHING in pair else (), False)

    def find_allowed_links(
        self, robot: Robot, links: Collection[str], objects: Iterable[str]
    ) -> dict[str, set[str]]:
        """Finds the contacts that this matrix and the SRDF's defaults allow.

        Args:
            robot: The robot.
            links: The names of the robot's links and of its attached objects.
            objects: The names of the other objects.

        Returns:
            For each of `links` and `objects`, those of `links` that it may touch.
        """
        result: dict[str, set[str]] = {name: set() for name in (*links, *objects)}
        defaults = self.defaults
        if not self.replaces_srdf:
            defaults = dict.fromkeys(robot.semantics.default_allowed, True)
        for name, link in itertools.product(result if any(defaults.values()) else (), links):
            pair = Pair((name, link))
            is_enabled = not self.replaces_srdf and pair in robot.semantics.enabled
            if _combine_defaults(defaults, pair) and not (is_enabled or pair in self.forbidden):
                result[name].add(link)
        for a, b in self.allowed:
            for name, other in ((a, b), (b, a)):
                partners = links if other == ANYTHING else [other] * (other in links)
                for target in result if name == ANYTHING else result.keys() & {name}:
                    result[target].update(partners)
        return result

    def find_enabled_pairs(self, robot: Robot) -> frozenset[Pair]:
        """Finds the pairs of `robot.skipped` for which this matrix enables collision checking."""
        if not self.replaces_srdf:
            return frozenset()
        enabled = set()
        for pair in robot.skipped - robot.overlapping_pairs - self.allowed.keys():
            default = _combine_defaults(self.defaults, pair)
            if pair in self.forbidden or default is False:
                enabled.add(pair)
            elif default is None and pair in (robot.semantics.skipped or ()):
                enabled |= {pair} - robot.always_touching_pairs
        return frozenset(enabled)


def _combine_defaults(defaults: Mapping[str, bool], pair: Pair) -> bool | None:
    """Returns the AND of the pair's default entries, or None if it has none."""
    values = [defaults[name] for name in pair if name in defaults]
    return all(values) if values else None
