"""Black-box multigrid (Dendy, 1982) for a grid of any size, as two programs: the set-up and the V-cycle.

On every level the matrix is a network: a conductance to each of eight neighbours and a leak to the ground.
The diagonal is their sum and is never coarsened itself, so single precision cannot spoil the row sums.
Interpolation follows the conductances, the coarse matrix is Galerkin's, and the smoother is Gauss-Seidel
on the four colours that the parities of row and column give. A node with no links stays at zero.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import TypeAlias

from twin.mechanics.diffusion.network import FORWARD, Network, Pair
from twin.mechanics.diffusion.program import Kind, Layout, Plane, Program, Term

Planes: TypeAlias = dict[Pair, Plane]
"""One for each colour."""
AROUND = FORWARD + [(-i, -j) for i, j in FORWARD]
COLOURS: list[Pair] = [(0, 0), (0, 1), (1, 0), (1, 1)]
COARSE, EDGES, CENTRE = COLOURS[0], COLOURS[1:3], COLOURS[3]


@dataclass(frozen=True)
class Plan:
    """Fill in the links and the leak, and run `setup`. Each `cycle` then takes the load to a solution."""

    network: Network
    setup: Program
    cycle: Program
    memory_size: int


@lru_cache(maxsize=16)
def plan(rows: int, columns: int, lanes: int = 1, sweeps: tuple[int, ...] = (1,)) -> Plan:
    """`sweeps` of the smoother go down and up on each level from the finest; the last number repeats."""
    layout, setup, cycle = Layout(lanes), Program(), Program()
    network = finest = Network.placed(layout, rows, columns)
    levels: list[_Level] = []
    while network.leak.rows * network.leak.columns > 1:
        levels.append(_Level(network, layout, setup, sweeps[min(len(levels), len(sweeps) - 1)]))
        network = levels[-1].coarse
    for level in levels:
        level.descend(cycle)
    resistance = setup.add(layout.plane(1, 1), [(network.leak, None)], Kind.RECIPROCAL)
    cycle.add(network.solution, [(network.load, resistance)])
    for level in reversed(levels):
        level.ascend(cycle)
    return Plan(finest, setup, cycle, layout.size)


def _plus(node: Pair, offset: Pair) -> Pair:
    return node[0] + offset[0], node[1] + offset[1]


def _minus(node: Pair, offset: Pair) -> Pair:
    return node[0] - offset[0], node[1] - offset[1]


def _colour(node: Pair) -> Pair:
    return node[0] % 2, node[1] % 2


def _at(planes: Planes, node: Pair) -> Plane:
    return planes[_colour(node)].shifted(node[0] // 2, node[1] // 2)


class _Level:
    """A node here is a place relative to a typical coarse node, (0, 0), and stands for all such places."""

    def __init__(self, fine: Network, layout: Layout, setup: Program, sweeps: int) -> None:
        self._fine, self._layout, self._setup, self._sweeps = fine, layout, setup, sweeps
        self._shape = (fine.leak.rows + 1) // 2, (fine.leak.columns + 1) // 2
        self.coarse = Network.placed(layout, *self._shape)
        self._links = {direction: self._split(plane) for direction, plane in fine.links.items()}
        self._leak = self._split(fine.leak)
        self._load, self._solution = self._planes(), self._planes()
        self._change = self._planes() if sweeps > 1 else {}
        self._minus_diagonal, self._resistance = self._planes(), self._planes()
        for node in COLOURS:
            alone: list[Term] = [(self._link(node, offset), None) for offset in AROUND]
            negated = setup.add(self._minus_diagonal[node], [*alone, (self._leak[node], None)], Kind.NEGATED)
            diagonal = setup.add(self._resistance[node], [(negated, None)], Kind.NEGATED)
            setup.add(diagonal, [(diagonal, None)], Kind.RECIPROCAL)
        # The ground is one more parent, None: its weight is what the others leave of 1.
        self._weights: dict[tuple[Pair, Pair | None], Plane] = {}
        self._interpolate()
        self._coarsen()

    def descend(self, cycle: Program) -> None:
        """Each sweep solves from zero for what the last one left: the pull of the colours relaxed later."""
        cycle.move(Kind.SPLIT, self._fine.load, list(self._load.values()))
        load, change = self._load, self._solution
        residual = {node: self._minus_diagonal[node] for node in COLOURS[:-1]}  # free after the set-up
        for sweep in range(self._sweeps):
            if sweep:
                cycle.add(residual[COARSE], self._pull(COARSE, change, COLOURS))
                load, change = residual, self._change
            for number, node in enumerate(COLOURS):
                self._relax(cycle, node, load, change, COLOURS[:number])
                if sweep:
                    cycle.add(self._solution[node], [(change[node], None), (self._solution[node], None)])
            for node in EDGES:
                cycle.add(residual[node], self._pull(node, change, COLOURS[COLOURS.index(node) + 1 :]))
        cycle.add(self.coarse.load, self._pull(COARSE, change, COLOURS) + self._gathered(residual))

    def ascend(self, cycle: Program) -> None:
        correction = self.coarse.solution
        cycle.add(self._solution[COARSE], [(self._solution[COARSE], None), (correction, None)])
        for node in EDGES:
            near, far = self._weights[node, COARSE], self._weights[node, _plus(node, node)]
            terms = [(near, correction), (far, correction.shifted(*node)), (self._solution[node], None)]
            cycle.add(self._solution[node], terms)
        for node in COLOURS[::-1] * self._sweeps:  # relaxing the centres is their interpolation
            self._relax(cycle, node, self._load, self._solution, COLOURS)
        cycle.move(Kind.MERGE, self._fine.solution, list(self._solution.values()))

    def _interpolate(self) -> None:
        """An edge node weighs its two parents by all its links to their lines; a centre is in balance."""
        add = self._setup.add
        for node in EDGES:
            shares: dict[Pair | None, list[Term]] = {None: [(self._leak[node], None)]}
            for parent, side in (COARSE, -1), (_plus(node, node), 1):
                towards = [step for step in AROUND if step[node.index(1)] == side]
                shares[parent] = [(self._link(node, step), None) for step in towards]
            parts = {key: add(self._new(), terms, Kind.POSITIVE_PART) for key, terms in shares.items()}
            total = add(self._load[node], [(part, None) for part in parts.values()], Kind.RECIPROCAL)
            for key, part in parts.items():
                self._weights[node, key] = add(part, [(part, total)])
        for key in [None, *product((0, 2), (0, 2))]:
            terms = self._drawn(CENTRE, key)
            self._weights[CENTRE, key] = add(self._new(), terms, scale=self._resistance[CENTRE])

    def _coarsen(self) -> None:
        """-P^T A P. The rows of A P at the centres are zero."""
        add = self._setup.add
        for direction, target in [*self.coarse.links.items(), (None, self.coarse.leak)]:
            parent = direction and _plus(direction, direction)
            terms = self._drawn(COARSE, parent)
            for edge, spare in zip(EDGES, (self._load, self._solution), strict=True):
                for node, scratch in (edge, spare[COARSE]), (_minus(COARSE, edge), spare[CENTRE]):
                    weight = self._weight(node, COARSE)
                    if weight and (drawn := self._drawn(node, parent, edge)):
                        shift = node[0] // 2, node[1] // 2
                        terms.append((weight, add(scratch, drawn).shifted(*shift)))
            add(target, terms)

    def _drawn(self, node: Pair, parent: Pair | None, seen_from: Pair | None = None) -> list[Term]:
        """The flow into a node when one parent is at 1 and the others at 0."""
        if seen_from:
            node, parent = seen_from, parent and _plus(parent, _minus(seen_from, node))
        terms: list[Term] = [] if parent else [(self._leak[node], None)]
        for offset in [*AROUND, (0, 0)]:
            link = self._link(node, offset) if any(offset) else self._minus_diagonal[node]
            if _plus(node, offset) == parent:
                terms.append((link, None))
            elif weight := self._weight(_plus(node, offset), parent):
                terms.append((link, weight))
        return terms

    def _weight(self, node: Pair, parent: Pair | None) -> Plane | None:
        origin = _minus(node, _colour(node))
        weight = self._weights.get((_colour(node), parent and _minus(parent, origin)))
        return weight and weight.shifted(node[0] // 2, node[1] // 2)

    def _gathered(self, residual: Planes) -> list[Term]:
        nodes = EDGES + [_minus(COARSE, edge) for edge in EDGES]
        return [(_at(residual, node), self._weight(node, COARSE)) for node in nodes]

    def _relax(self, cycle: Program, node: Pair, load: Planes, values: Planes, known: list[Pair]) -> None:
        terms = self._pull(node, values, known) + ([(load[node], None)] if node in load else [])
        cycle.add(values[node], terms, scale=self._resistance[node])

    def _pull(self, node: Pair, values: Planes, colours: list[Pair]) -> list[Term]:
        offsets = [offset for offset in AROUND if _colour(_plus(node, offset)) in colours]
        return [(self._link(node, offset), _at(values, _plus(node, offset))) for offset in offsets]

    def _link(self, node: Pair, offset: Pair) -> Plane:
        if offset in FORWARD:
            return _at(self._links[offset], node)
        return _at(self._links[_minus(COARSE, offset)], _plus(node, offset))

    def _new(self) -> Plane:
        return self._layout.plane(*self._shape)

    def _planes(self) -> Planes:
        return {colour: self._new() for colour in COLOURS}

    def _split(self, whole: Plane) -> Planes:
        planes = self._planes()
        self._setup.move(Kind.SPLIT, whole, list(planes.values()))
        return planes
