"""Where nodes and links go on a map."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from routelearn.game.network import Network
from routelearn.io.parts import LONGITUDE_LATITUDE
from routelearn.numerics.arrays import Floats

_PIVOTS, _MOST_POINTS = 50, 32
_SMOOTHED_NODES, _SMOOTHING_ROUNDS = 500, 100


def is_placed(network: Network) -> bool:
    """Whether enough nodes have coordinates to draw the network by them."""
    places = network.coordinates
    return (
        places is not None
        and np.isfinite(places[:, 0]).mean() > 0.5
        and bool(np.nanstd(places, axis=0).any())
    )


def node_places(network: Network) -> Floats:
    """One (x, y) per node, in equal units both ways: its coordinates, or else a layout."""
    if network.coordinates is None or not is_placed(network):
        return _by_distance(network)
    return network.coordinates * _stretch(network)


def link_paths(network: Network, places: Floats | None = None) -> Floats:
    """By (link, point, axis). Each bends to its right, so that opposite and parallel ones show."""
    places = node_places(network) if places is None else places
    tail, head = network.graph.tail, network.graph.head
    start, along = places[tail], places[head] - places[tail]
    order = np.lexsort((head, tail))
    ends = tail[order].astype(np.int64) * network.nodes + head[order]
    earlier_twins = np.empty(network.links)
    earlier_twins[order] = np.arange(network.links) - np.searchsorted(ends, ends)
    length = np.hypot(*along.T)
    usual = np.nanmedian(length)
    bend = (
        (0.05 + 0.2 * earlier_twins) * np.minimum(length, usual) / np.where(length > 0, length, 1)
    )
    right = bend[:, None] * along[:, ::-1] * (1, -1)
    if network.rows and network.rows.shapes and is_placed(network):
        return _on_the_ground(network) + 0.3 * np.nan_to_num(right[:, None])
    middle = [start + part * along + right for part in (0.15, 0.85)]
    return np.stack([start, *middle, start + along], axis=1)


def middles(paths: Floats) -> Floats:
    """The point half-way along each of the `paths`."""
    half = paths.shape[1] // 2
    return paths[:, half - 1 : half + 1].mean(axis=1)


def _stretch(network: Network) -> Floats:
    """A degree of longitude is shorter than one of latitude."""
    latitude = np.nanmean(network.places[:, 1]) if network.crs == LONGITUDE_LATITUDE else 0.0
    return np.array([np.cos(np.radians(latitude)), 1.0])


def _on_the_ground(network: Network) -> Floats:
    """The links' own lines with equally many points: some repeated, or of a long line some."""
    (row, is_back, _), (points, start, _) = network.all_rows(), network.lines()
    last = np.diff(start)[row] - 1
    along = np.linspace(0, 1, 2 * min(last.max() // 2 + 1, _MOST_POINTS // 2))
    along = np.where(is_back[:, None], 1 - along, along)
    return points[start[row, None] + np.rint(last[:, None] * along).astype(int)] * _stretch(network)


def _by_distance(network: Network) -> Floats:
    """Classical scaling on the distances, in links, to a few far-apart nodes."""
    ends = network.graph.tail, network.graph.head
    adjacency = coo_array((np.ones(network.links), ends), shape=(network.nodes,) * 2).tocsr()
    rows: list[Floats] = []
    nearest = np.full(network.nodes, np.inf)
    for _ in range(network.nodes if network.nodes <= _SMOOTHED_NODES else _PIVOTS):
        pivot = len(rows) if network.nodes <= _SMOOTHED_NODES else int(nearest.argmax())
        rows.append(shortest_path(adjacency, directed=False, unweighted=True, indices=pivot))
        nearest = np.minimum(nearest, rows[-1])
    distance = np.array(rows).T
    distance[np.isinf(distance)] = distance[np.isfinite(distance)].max() + 1
    centred = distance**2 - np.mean(distance**2, axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    places = left[:, :2] * np.sqrt(sizes[:2])
    return _smoothed(places, distance) if network.nodes <= _SMOOTHED_NODES else places


def _smoothed(places: Floats, distance: Floats) -> Floats:
    """Stress majorisation, which parts the nodes that classical scaling puts on one spot."""
    places = places + np.random.default_rng(0).normal(0, 0.01, places.shape)
    weight = np.divide(1, distance**2, out=np.zeros_like(distance), where=distance > 0)
    inverse = np.linalg.pinv(np.diag(weight.sum(axis=1)) - weight, hermitian=True)
    for _ in range(_SMOOTHING_ROUNDS):
        apart = np.linalg.norm(places[:, None] - places, axis=2)
        pull = weight * distance / np.maximum(apart, 1e-9)
        places = inverse @ (pull.sum(axis=1)[:, None] * places - pull @ places)
    return places
