"""Congestion games that are given as sets of resources, and need be no network."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.limits import require_within_limit
from routelearn.game.network import Graph, Network, Strategies


def network_of_strategies(
    resources: list[Hashable], strategies: Mapping[Any, Iterable[Iterable[Hashable]]]
) -> Network:
    """Each resource is a link, each population a node, and the last node is where all end."""
    end = "resources"
    while end in strategies:
        end += "'"
    if not resources:
        raise InputError("A game needs at least one resource; give each its cost.")
    network = Network([end] * len(resources), [end] * len(resources), link_ids=resources)
    origins, used = [], []
    for origin, (population, listed) in enumerate(strategies.items()):
        sets = [_resources_of(network, population, strategy) for strategy in listed]
        if not sets:
            raise InputError(f"The population {population!r} has no strategy; give it one.")
        if len(set(map(frozenset, sets))) < len(sets):
            raise InputError(f"The population {population!r} has a strategy twice; list each once.")
        origins += [origin] * len(sets)
        used += sets
        require_within_limit("listed routes", len(used), "Give fewer strategies.")
    network.node_ids = (*strategies, end)
    network.node_index = {node: index for index, node in enumerate(network.node_ids)}
    loops = np.full(len(resources), len(strategies), np.int32)
    network.graph = Graph.of(loops, loops, np.ones(network.nodes, bool), network.blocked)
    network.strategies = Strategies(
        np.array(origins, np.int32),
        np.array([link for links in used for link in links], np.int32),
        np.r_[0, np.cumsum([len(links) for links in used])].astype(np.int64),
    )
    return network


def _resources_of(network: Network, population: Any, strategy: Iterable[Hashable]) -> list[int]:
    where = f"The population {population!r}"
    if isinstance(strategy, str) or not isinstance(strategy, Iterable):
        raise InputError(f"{where}: give each strategy as a list, such as [{strategy!r}].")
    resources = list(strategy)
    for unknown in (resource for resource in resources if resource not in network.link_index):
        raise InputError(f"{where} uses the resource {unknown!r}, which has no cost; give it one.")
    if len(set(resources)) < len(resources):
        raise InputError(f"{where}: the strategy {resources} has a resource twice.")
    return sorted(network.link_index[resource] for resource in resources)
