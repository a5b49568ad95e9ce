"""Shortest paths, and route sets, listed or route-free, behind one interface.

A *listed* set names each route. A *bush* stands for all routes from one origin that keep to an
acyclic part of the network. Either has *options* that carry the scores: routes, or the bush's arcs.
A *loader* turns scores into link flows, and link costs into costs by option.
"""
