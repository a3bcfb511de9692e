"""The pursuit game, written for clarity: characters for cells, and fractions for geometry."""

import collections
import functools
import itertools
from fractions import Fraction

import numpy as np

ENTERS = {"scout": ".", "interceptor": ".c", "evader": ".cur"}
SEES = {"scout": ".", "interceptor": ".cu", "evader": ".cur"}
FORWARD = {"north": (-1, 0), "east": (0, 1), "south": (1, 0), "west": (0, -1)}
VIEWS = {"scout": 9, "interceptor": (5, 5), "evader": (7, 7)}
HALF = Fraction(1, 2)


@functools.cache
def on_the_way(rows, columns):
    """The cells whose inside the segment from (0, 0) crosses, and the pairs beside its corners."""
    span = [range(min(0, n), max(0, n) + 1) for n in (rows, columns)]
    crossed, touched = [], collections.defaultdict(list)
    for cell in itertools.product(*span):
        enters, leaves = Fraction(0), Fraction(1)
        for centre, length in zip(cell, (rows, columns), strict=True):
            if length:
                low, high = sorted([(centre - HALF) / length, (centre + HALF) / length])
                enters, leaves = max(enters, low), min(leaves, high)
        if enters < leaves:
            crossed.append(cell)
        elif enters == leaves:
            touched[enters].append(cell)
    return crossed, list(touched.values())


class Map:
    def __init__(self, text, views=VIEWS):
        rows = text.split()
        self.shape, self.views = (len(rows), len(rows[0])), views
        self.cells = collections.defaultdict(lambda: "#")
        self.cells.update({(r, c): x for r, row in enumerate(rows) for c, x in enumerate(row)})

    def in_square(self, scout, cell):
        return max(abs(cell[0] - scout[0]), abs(cell[1] - scout[1])) <= self.views["scout"] // 2

    def view(self, role, at, facing):
        if role == "scout":
            reach = range(-(self.views[role] // 2), self.views[role] // 2 + 1)
            return {
                add(at, by)
                for by in itertools.product(reach, reach)
                if self.cells[add(at, by)] == "."
            }
        (width, depth), (down, right) = self.views[role], FORWARD[facing]

        def opaque(by):
            return self.cells[add(at, by)] not in SEES[role]

        seen = set()
        for ahead, aside in itertools.product(range(depth), range(-(width // 2), width // 2 + 1)):
            by = ahead * down + aside * right, ahead * right + aside * down
            crossed, corners = on_the_way(*by)
            if not any(map(opaque, crossed)) and not any(
                all(map(opaque, pair)) for pair in corners
            ):
                seen.add(add(at, by))
        return seen

    def visible(self, role, at, facing):
        mask = np.zeros(self.shape, bool)
        for cell in self.view(role, at, facing):
            mask[cell] = True
        return mask

    def distances(self, role, origin):
        found, queue = {origin: 0}, collections.deque([origin])
        while queue:
            cell = queue.popleft()
            for beside in (add(cell, by) for by in FORWARD.values()):
                if beside not in found and self.cells[beside] in ENTERS[role]:
                    found[beside] = found[cell] + 1
                    queue.append(beside)
        return found

    def moved(self, role, at, by):
        length = abs(by[0]) + abs(by[1])
        for route in itertools.product(FORWARD.values(), repeat=length):
            cells = list(itertools.accumulate(route, add, initial=at))
            if cells[-1] == add(at, by) and all(self.cells[cell] in ENTERS[role] for cell in cells):
                return cells[-1]
        return at


def add(cell, by):
    return cell[0] + by[0], cell[1] + by[1]


class Game:
    def __init__(self, city, places, facings, goal, limit, capture_range=1):
        self.city, self.places, self.facings, self.goal = city, places, facings, goal
        self.limit, self.capture_range = limit, capture_range
        self.to_goal = city.distances("evader", goal)
        self.steps, self.result = 0, None
        self.sightings = {role: [] for role in ENTERS}  # of that role, by the other side
        self.look()

    def look(self):
        views = {
            role: self.city.view(role, at, self.facings.get(role))
            for role, at in self.places.items()
        }
        scout, interceptor, evader = (self.places[role] for role in ENTERS)
        seen = {
            "evader": evader in views["scout"] | views["interceptor"],
            "interceptor": interceptor in views["evader"],
            "scout": scout in views["evader"] or self.city.in_square(scout, evader),
        }
        for role in filter(seen.get, seen):
            self.sightings[role].append((self.steps, self.places[role]))
        return seen["evader"]

    def step(self, moves):
        """`moves` has the (rows, columns) of each role. Returns whether the evader is in view, and
        how much nearer its goal it came."""
        before = self.to_goal[self.places["evader"]]
        for role, by in moves.items():
            self.places[role] = self.city.moved(role, self.places[role], by)
            if role != "scout" and by != (0, 0):
                self.facings[role] = next(name for name, way in FORWARD.items() if way == by)
        self.steps += 1
        evader, interceptor = self.places["evader"], self.places["interceptor"]
        near = (
            max(abs(a - b) for a, b in zip(evader, interceptor, strict=True)) <= self.capture_range
        )
        if evader == self.goal:
            self.result = "escaped"
        elif near and self.city.cells[evader] in SEES["interceptor"]:
            self.result = "captured"
        elif self.steps == self.limit:
            self.result = "drawn"
        return self.look(), before - self.to_goal[evader]
