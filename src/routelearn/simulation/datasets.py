"""What stored runs and sweeps share: the user's ids, and what the result was computed from."""

import json
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Ints


def id_array(ids: Sequence[Hashable]) -> np.ndarray:
    """Ids as NetCDF can hold them: integers if all are, and otherwise text."""
    if all(isinstance(id_, int) and abs(id_) < 2**63 for id_ in ids):
        return np.array(ids, np.int64)
    return np.array([str(id_) for id_ in ids], object)


def link_coordinates(game: RoutingGame, links: Ints) -> dict[str, Any]:
    """The coordinates of the dimension ``link``."""
    network = game.shown.network
    nodes = id_array(network.node_ids)
    return {
        "link": id_array(network.link_ids)[links],
        "from_node": ("link", nodes[network.graph.tail[links]]),
        "to_node": ("link", nodes[network.graph.head[links]]),
    }


def provenance(game: RoutingGame, settings: Mapping[str, Any]) -> dict[str, str]:
    """The attributes that say which game and settings a result belongs to."""
    return {
        "network": game.name,
        "cost_unit": game.cost_unit,
        "fingerprint": game.fingerprint,
        "settings": json.dumps(settings, sort_keys=True, default=lambda value: value.tolist()),
    }


def labelled(long_name: str, units: str = "1") -> dict[str, str]:
    """A variable's attributes."""
    return {"long_name": long_name, "units": units}


def as_variables(arrays: Mapping[str, np.ndarray], prefix: str = "") -> dict[str, Any]:
    """Stored state as a dataset's variables, each with dimensions of its own."""
    return {
        prefix + name: ([f"{prefix}{name}.axis{axis}" for axis in range(array.ndim)], array)
        for name, array in arrays.items()
    }
