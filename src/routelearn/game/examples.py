"""Built-in games, for trying things out and for tests."""

import re
from collections.abc import Callable
from itertools import product

import numpy as np

from routelearn.errors import InputError
from routelearn.game.delay_functions import bpr, polynomial
from routelearn.game.demand import Demand
from routelearn.game.game import Link, RoutingGame
from routelearn.game.network import Network
from routelearn.numerics.arrays import Floats, Ints

_LARGEST_GRID = 300


def two_links() -> RoutingGame:
    """Two parallel links: the interval map with b = 0.61, and with a = demand × rate."""
    links = [(1, 2, polynomial(0, 1 - 0.61)), (1, 2, polynomial(0, 0.61))]
    return RoutingGame.from_links(links, {(1, 2): 1}, name="two-links")


def pigou() -> RoutingGame:
    """One link that costs its flow beside one that costs 1. The price of anarchy is 4/3."""
    return RoutingGame.from_links([(1, 2, polynomial(0, 1)), (1, 2, 1)], {(1, 2): 1}, name="pigou")


def braess() -> RoutingGame:
    """Two routes and a shortcut (link 5) that raises everybody's time from 65 to 75 minutes."""
    narrow = polynomial(0, 0.01)
    links: list[Link] = [(1, 2, narrow), (1, 3, 45), (2, 4, 45), (3, 4, narrow), (2, 3, 15)]
    places = {1: (0, 0), 2: (1, 0.6), 3: (1, -0.6), 4: (2, 0)}
    return RoutingGame.from_links(
        links, {(1, 4): 4000}, coordinates=places, name="braess", cost_unit="minute"
    )


def grid(size: int) -> RoutingGame:
    """A square of `size` × `size` crossings with two-way streets and 2 × `size` random zones."""
    if not 2 <= size <= _LARGEST_GRID:
        raise InputError(f"A grid's size is {size}; give one from 2 to {_LARGEST_GRID}.")
    random = np.random.default_rng(0)
    places, tail, head = _lattice(size, size)
    times, capacities = random.uniform(1, 3, len(tail)), random.uniform(600, 1400, len(tail))
    zones = random.choice(size * size, 2 * size, replace=False)
    trips = random.uniform(0, 1200 / size, (len(zones), len(zones)))
    return _street_game(f"grid:{size}", places, tail, head, times, capacities, zones, trips)


def city() -> RoutingGame:
    """A town on two banks of a river, whose three bridges are its bottlenecks."""
    columns, rows, bank, bridges = 12, 9, 6, (1, 4, 7)
    random = np.random.default_rng(7)
    places, tail, head = _lattice(columns, rows)
    column, row = places.T.copy()
    crosses = (column[tail] < bank) != (column[head] < bank)
    built = ~crosses | np.isin(row[tail], bridges)
    tail, head, crosses = tail[built], head[built], crosses[built]
    avenue = (row[tail] == row[head]) & np.isin(row[tail], bridges)
    avenue |= (column[tail] == column[head]) & np.isin(column[tail], (2, 5, 6, 9))

    places[:, 0] += 0.9 * (column >= bank) + 0.45 * np.sin(row / 1.7)
    places = 0.6 * (places + random.normal(0, 0.11, places.shape))
    kilometres = np.linalg.norm(places[tail] - places[head], axis=1)
    times = 60 * kilometres / np.where(avenue, 45, 28)
    capacities = np.where(crosses, 1700.0, np.where(avenue, 1800.0, 700.0))

    zones = np.sort(random.choice(len(places), 30, replace=False))
    homes = random.uniform(0.5, 1.5, len(zones)) * np.where(column[zones] < bank, 1.5, 1)
    jobs = random.uniform(0.5, 1.5, len(zones)) * np.where(column[zones] < bank, 1, 1.5)
    apart = np.linalg.norm(places[zones, None] - places[zones], axis=2)
    trips = np.round(42 * np.outer(homes, jobs) * np.exp(-apart / 8))
    return _street_game("city", places, tail, head, times, capacities, zones, trips)


EXAMPLES: dict[str, Callable[[], RoutingGame]] = {
    "two-links": two_links,
    "pigou": pigou,
    "braess": braess,
    "city": city,
}


def example(name: str) -> RoutingGame | None:
    """The built-in game of that name (a key of `EXAMPLES`, or ``grid:N``), if there is one."""
    name = name.strip().lower()
    if size := re.fullmatch(r"grid:(-?\d{1,12})", name):
        return grid(int(size[1]))
    return EXAMPLES[name]() if name in EXAMPLES else None


def _lattice(columns: int, rows: int) -> tuple[Floats, Ints, Ints]:
    """The crossings' places, and a link each way between neighbours."""
    places = np.array(list(product(range(columns), range(rows))), dtype=np.float64)
    node = np.arange(columns * rows).reshape(columns, rows)
    first = np.r_[node[:-1].ravel(), node[:, :-1].ravel()]
    second = np.r_[node[1:].ravel(), node[:, 1:].ravel()]
    return places, np.c_[first, second].ravel(), np.c_[second, first].ravel()


def _street_game(
    name: str,
    places: Floats,
    tail: Ints,
    head: Ints,
    times: Floats,
    capacities: Floats,
    zones: Ints,
    trips: Floats,
) -> RoutingGame:
    network = Network(tail + 1, head + 1, coordinates=dict(enumerate(places.tolist(), start=1)))
    origin, destination = np.nonzero(~np.eye(len(zones), dtype=bool))
    demand = Demand.between(
        network, zones[origin] + 1, zones[destination] + 1, trips[origin, destination]
    )
    return RoutingGame(network, bpr(times, capacities), demand, name=name, cost_unit="minute")
