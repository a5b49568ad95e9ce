"""`load`: from whatever the user has to a routing game."""

from pathlib import Path

from routelearn.errors import InputError
from routelearn.formats.assembly import assemble
from routelearn.formats.folders import only_file
from routelearn.formats.tntp import NET_FILE, read_net
from routelearn.formats.tntp_trips import read_trips
from routelearn.game.examples import example
from routelearn.game.game import RoutingGame


def load(
    network: str | Path,
    *,
    demand: str | Path | None = None,
    demand_scale: float = 1.0,
    toll_weight: float | None = None,
    distance_weight: float | None = None,
    drop_unreachable: bool = False,
) -> RoutingGame:
    """Read a TNTP net file or folder, or build an example."""
    path = Path(network)
    if not path.exists() and (game := example(str(network))):
        return game.with_demand_scale(demand_scale)
    roads = read_net((path.is_dir() and only_file(path, NET_FILE)) or path, None)
    demand = demand or roads.demand_file
    if demand is None:
        raise InputError(f"No demand was found beside {network}. Give it with --demand.")
    return assemble(
        roads,
        read_trips(Path(demand)),
        toll_weight=toll_weight,
        distance_weight=distance_weight,
        through_zones=None,
        drop_unreachable=drop_unreachable,
    ).with_demand_scale(demand_scale)
