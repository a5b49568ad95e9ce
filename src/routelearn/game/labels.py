"""Short names of links, for sentences and figures."""

from routelearn.game.network import Network


def link_label(network: Network, link: int) -> str:
    """The ends of the link at that position, and its id too if another link has the same ends."""
    tail, head = network.graph.tail, network.graph.head
    ends = "{} → {}".format(*network.ends(link))
    parallel = ((tail == tail[link]) & (head == head[link])).sum() > 1
    return f"{ends} [link {network.link_ids[link]}]" if parallel else ends
