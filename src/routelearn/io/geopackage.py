"""Results as GeoPackage layers: on the user's rows and lines, and with the game itself."""

import json
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from routelearn.game.costs import LinkCosts
from routelearn.game.game import RoutingGame
from routelearn.game.network import Network
from routelearn.game.shapes import Shapes
from routelearn.io.networks.directions import BACKWARD, BOTH, FORWARD
from routelearn.io.tables.layers import write_layer
from routelearn.io.tables.wkb import as_wkb
from routelearn.numerics.arrays import Floats
from routelearn.runtime.atomic import written_whole

Columns = dict[str, np.ndarray]

_DAY_ZERO = np.datetime64("2000-01-01")
_FEATURES_AT_ONCE = 200_000
_TIME_ENDING = {"second": "_s", "hour": "_h"}


class LinkLayer:
    """A feature for each row of the table that a `network` came from."""

    def __init__(self, network: Network) -> None:
        (self._row, self._is_back, _), self.shapes = network.all_rows(), network.lines()
        self.geometry = as_wkb(self.shapes)
        _, first, links = np.unique(self._row, return_index=True, return_counts=True)
        back, nodes = self._is_back[first], id_column(network.node_ids)
        tail, head = network.graph.tail[first], network.graph.head[first]
        self._ids = {
            "link_id": id_column([network.link_ids[link] for link in first.tolist()]),
            "from_node": nodes[np.where(back, head, tail)],
            "to_node": nodes[np.where(back, tail, head)],
            "direction": np.where(links > 1, BOTH, np.where(back, BACKWARD, FORWARD)),
        }

    def columns(self, by_link: Mapping[str, ArrayLike]) -> Columns:
        """The ids and these values. If a link runs against its row, each has an _ab and a _ba."""
        found = dict(self._ids)
        for name, given in by_link.items():
            values = np.asarray(given)
            values = values if values.dtype.kind in "biuf" else values.astype(object)
            if not self._is_back.any():
                found[name] = values
                continue
            for ending, links in (("_ab", ~self._is_back), ("_ba", self._is_back)):
                empty = None if values.dtype == object else np.nan
                found[name + ending] = np.full(len(self.geometry), empty)
                found[name + ending][self._row[links]] = values[links]
        return found


def id_column(ids: Sequence[Hashable]) -> np.ndarray:
    """A field has one type, so ids that are partly text are all written as text."""
    if all(isinstance(id_, int) and abs(id_) < 2**63 for id_ in ids):
        return np.array(ids, np.int64)
    return np.array(list(map(str, ids)), object)


def write_geopackage(
    network: Network, path: str | Path, results: Mapping[str, ArrayLike], game: RoutingGame | None
) -> None:
    """The layer ``links``. With its `game`, also what `load` needs to read that back."""
    layer = LinkLayer(network)
    columns = layer.columns({**results, **(_cost_columns(game) if game else {})})
    with written_whole(path) as scratch:
        write_layer(scratch, "links", columns, layer.shapes, layer.geometry)
        if game:
            _write_game(game, scratch)


@contextmanager
def daily_layer(network: Network, path: str | Path) -> Iterator[Callable[[int, Floats], None]]:
    """Yield ``write(day, flow)``, which adds that day's features, with a date to play them by."""
    layer, waiting = LinkLayer(network), list[Columns]()
    rows = len(layer.geometry)
    with written_whole(path) as scratch:

        def flush() -> None:
            columns = {name: np.concatenate([day[name] for day in waiting]) for name in waiting[0]}
            geometry = np.tile(layer.geometry, len(waiting))
            write_layer(scratch, "links", columns, layer.shapes, geometry, append=scratch.exists())
            waiting.clear()

        def write(day: int, flow: Floats) -> None:
            if len(waiting) * rows >= _FEATURES_AT_ONCE:
                flush()
            when = {"day": np.full(rows, day), "date": np.full(rows, _DAY_ZERO + day)}
            waiting.append(when | layer.columns({"flow": flow.copy()}))

        yield write
        flush()


def in_degrees(points: Floats, crs: str | None, scratch: Path) -> Floats:
    """Longitudes and latitudes, which GDAL works out when it writes GeoJSON by its standard."""
    line = Shapes(points, np.array([0, len(points)]), crs)
    options = {"RFC7946": "YES", "COORDINATE_PRECISION": "9"}
    write_layer(scratch, "line", {}, line, as_wkb(line), driver="GeoJSON", layer_options=options)
    return np.array(json.loads(scratch.read_bytes())["features"][0]["geometry"]["coordinates"])


def _write_game(game: RoutingGame, path: Path) -> None:
    network, demand = game.network, game.demand
    nodes, links = id_column(network.node_ids), id_column(network.link_ids)
    places = Shapes(network.places, np.arange(network.nodes + 1), network.crs)
    zones = {"node_id": nodes, "is_centroid": ~network.graph.through}
    write_layer(path, "nodes", zones, places, as_wkb(places))
    if (turns := network.turns) and len(turns.penalty):
        pairs = {"from_link": links[turns.from_link], "to_link": links[turns.to_link]}
        write_layer(path, "turns", pairs | {"penalty": turns.penalty})
    # The trips alone would load as another game than that of classes, or of interacting links.
    if not game.classes and game.travel_costs.coupling is None:
        pairs = {"origin": nodes[demand.origin], "destination": nodes[demand.destination]}
        write_layer(path, "demand", pairs | {"trips": demand.volume})


def _cost_columns(game: RoutingGame) -> Columns:
    """The columns of a plain table with these costs; none if it cannot hold them."""
    costs, blocked = game.travel_costs, game.network.blocked
    term = np.arange(len(costs)), costs.weight.argmax(axis=1)
    weight, power = costs.weight[term], costs.power[term]
    if (weight != costs.weight.sum(axis=1)).any() or game.network.strategies:
        return {}
    tolls = {"toll": game.tolls} if game.tolls.any() else {}
    if np.isnan(costs.capacity).all() and ((power == 1) | (weight == 0)).all():
        uses = {"allowed_uses": np.where(blocked, "none", "all")} if blocked.any() else {}
        return {"constant": costs.free, "slope": weight / costs.scale} | tolls | uses
    if (others := _hyperbolic_columns(costs)) is None or (weight > 0)[costs.free == 0].any():
        return {}
    time = "free_flow_time" + _TIME_ENDING.get(game.cost_unit, "")
    found = {
        time: np.where(blocked, np.inf, costs.free),
        "capacity": np.where(costs.rises | (costs.capacity > 0), costs.scale, np.inf),
        "b": weight / np.where(weight > 0, costs.free, 1.0),
        "power": power,
    }
    return found | others | tolls


def _hyperbolic_columns(costs: LinkCosts) -> Columns | None:
    """The parameters of the conical and Akçelik's function, from the hyperbolas that they gave."""
    if not costs.hyperbola.size:
        return {}
    weight, linear, constant = costs.hyperbola[:, :3].T
    is_conical, is_akcelik = (weight > 0) & (constant > 0), (weight > 0) & (linear > 0)
    ratio = np.sqrt(np.where(is_conical, constant, np.nan))  # of β to α
    alpha = (ratio + 1 + np.hypot(ratio, 1)) / (2 * ratio)
    if not np.allclose((costs.free * alpha)[is_conical], weight[is_conical], 1e-12, 0):
        return None
    return {
        "delay_function": np.select([is_conical, is_akcelik], ["conical", "akcelik"], "bpr"),
        "conical_alpha": alpha,
        "akcelik_j": np.where(is_akcelik, linear * costs.scale / 8, np.nan),
        "akcelik_period": np.where(is_akcelik, 4 * weight, np.nan),
    }
