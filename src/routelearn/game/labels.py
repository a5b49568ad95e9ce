"""Links and route sets, as people read and type them."""

from collections.abc import Hashable

from routelearn.game.network import Network


def link_label(network: Network, link: int) -> str:
    """The ends of the link at that position, and its id too if another link has the same ends."""
    if network.strategies:
        return str(network.link_ids[link])
    tail, head = network.graph.tail, network.graph.head
    ends = "{} → {}".format(*network.ends(link))
    parallel = ((tail == tail[link]) & (head == head[link])).sum() > 1
    return f"{ends} [link {network.link_ids[link]}]" if parallel else ends


def link_id_of(network: Network, text: str) -> Hashable:
    """The link id that is typed as `text`, or else that text, for the caller to refuse."""
    return next((link_id for link_id in network.link_ids if str(link_id) == text), text)


def route_set_label(route_set: str) -> str:
    """A result's `route_set`, for a reader who does not know our name for the whole network."""
    return route_set.replace("route-free", "all routes of the network")
