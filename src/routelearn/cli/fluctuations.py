"""The ``fluctuations`` command."""

from pathlib import Path
from typing import Annotated

import typer

import routelearn as rl
from routelearn.cli.fields import game_fields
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
    from routelearn.io.links import check_links_path

    game, scheme = tolling.with_game(source)
    if out:
        check_links_path(game, out)
    found = rl.fluctuations(game, rate=rate, **learning.arguments(tolls=scheme))
    if out:
        rl.write_links(game, out, **vars(found))
    network, links = game.network, []
    lines = ["The standard deviation from day to day, on the links that vary most:"]
    for link in (-found.deviation).argsort(kind="stable")[:_MOST_LINKS]:
        (tail, head), own = network.ends(link), {k: v[link] for k, v in vars(found).items()}
        links.append({"link_id": network.link_ids[link], "from_node": tail, "to_node": head} | own)
        size = "no bound" if own["deviation"] == float("inf") else f"{own['deviation']:.4g}"
        lines.append(
            f"{tail} → {head}: {size} on a flow of {own['flow']:.6g} "
            f"({own['direct']:.4g} without learning)"
        )
    show(game_fields(game) | {"links": links}, "\n".join([game.summary(), "", *lines]), as_json)
