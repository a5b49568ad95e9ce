"""The ``fluctuations`` command."""

from pathlib import Path
from typing import Annotated

import typer

import routelearn as rl
from routelearn.cli.fields import game_fields, picked
from routelearn.cli.network_options import NetworkOptions
from routelearn.cli.rule_options import Rate, RuleOptions, TollOptions
from routelearn.cli.shell import AsJson, show

_MOST_LINKS = 10


def fluctuations(
    source: NetworkOptions,
    learning: RuleOptions,
    tolling: TollOptions,
    rate: Rate,
    out: Annotated[
        Path | None, typer.Option(metavar="F.csv", help="Write the figures of every link.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Predict how much each link's flow varies from day to day under noise."""
    import numpy as np

    from routelearn.game.labels import route_set_label
    from routelearn.io.links import check_links_path

    game, scheme = tolling.with_game(source)
    if out:
        check_links_path(game, out)
    found = rl.fluctuations(game, rate=rate, **learning.arguments(tolls=scheme))
    columns = picked(found, "flow deviation direct")
    if out:
        rl.write_links(game, out, **columns)
    network, links = game.network, []
    lines = [f"The standard deviation from day to day, by {found.method}, where it is largest:"]
    wandering = np.flatnonzero(~np.isfinite(found.deviation))
    order = np.argsort(-found.deviation, kind="stable")
    for link in order[~np.isin(order, wandering)][:_MOST_LINKS]:
        (tail, head), row = (
            network.ends(link),
            {name: column[link] for name, column in columns.items()},
        )
        links.append({"link_id": network.link_ids[link], "from_node": tail, "to_node": head} | row)
        lines.append(
            f"{tail} → {head}: {row['deviation']:.4g} on a flow of {row['flow']:.6g} "
            f"({row['direct']:.4g} without learning)"
        )
    if len(wandering):
        lines.append(
            f"{len(wandering):,} of {network.links:,} links get no figure, such as "
            f"{network.describe_link(wandering[found.flow[wandering].argmax()])}. Their flow "
            "wanders, so what is seen depends on how long one looks."
        )
    lines.append(f"Route set: {route_set_label(found.route_set)}.")
    fields = {"links": links, "wandering": [network.link_ids[link] for link in wandering]}
    fields |= game_fields(game) | picked(found, "method route_set")
    show(fields, "\n".join([game.summary(), "", *lines]), as_json)
