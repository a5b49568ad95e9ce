"""What ``equilibrium`` can write beside the link flows: skims, turns and a select link."""

from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import routelearn as rl
from routelearn.cli.fields import class_columns
from routelearn.errors import InputError
from routelearn.numerics.digits import plain

if TYPE_CHECKING:
    from collections.abc import Hashable


@dataclass(frozen=True)
class EquilibriumOutputs:
    """The files that are asked for, and the link to select."""

    flows: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write the link flows as .csv, .gpkg, .geojson or .tntp."
        ),
    ] = None
    skims: Annotated[
        Path | None,
        typer.Option(metavar="F.csv|F.omx", help="Write the cost between every two zones."),
    ] = None
    turn_flows: Annotated[
        Path | None, typer.Option(metavar="F.csv", help="Write the flow of every turn.")
    ] = None
    select_link: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Trace the trips on this link, by pair and in --flows."),
    ] = None
    select_pairs: Annotated[
        Path | None, typer.Option(metavar="F.csv", help="Write each pair's flow on that link.")
    ] = None

    def check(self, game: "rl.RoutingGame", logit: bool) -> None:
        """Refuse what could not be written, before the work is done."""
        from routelearn.io.links import check_links_path, require_own_files
        from routelearn.runtime.atomic import require_writable

        require_own_files(game, self.flows, self.skims, self.turn_flows, self.select_pairs)
        if self.flows:
            check_links_path(game, self.flows)
        if self.skims:
            require_writable(self.skims, ".csv", ".omx")
        if self.turn_flows:
            require_writable(self.turn_flows, ".csv")
        if self.select_pairs:
            if self.select_link is None:
                raise InputError("--select-pairs goes with --select-link; give that too.")
            require_writable(self.select_pairs, ".csv")
        if self.select_link is not None:
            if logit:
                raise InputError("--select-link traces a Wardrop equilibrium. Leave out --logit.")
            self._selected(game)

    def write(
        self,
        game: "rl.RoutingGame",
        found: "rl.Equilibrium",
        solved: "rl.RoutingGame",
        gap: float | None,
        theta: float | None,
    ) -> tuple[dict[str, Any], str]:
        """Write what was `found` for `game` as the equilibrium of `solved`: (fields, text)."""
        from routelearn.io.pairs import write_pairs

        columns: dict[str, Any] = {"flow": found.flow, "cost": found.cost} | class_columns(found)
        fields, text = {}, ""
        if self.select_link is not None:
            traced = rl.select_link(solved, self._selected(game), gap)
            columns["select_link_flow"], pairs = traced.link_flows, traced.pairs
            fields["select_link"] = {"link_id": traced.link_id, "flow": traced.flow} | {
                "pairs": [pair._asdict() for pair in pairs]
            }
            named = (
                f"{pair.origin} → {pair.destination} ({plain(pair.flow, 6)})" for pair in pairs[:5]
            )
            text = f"\nLink {traced.link_id} carries {plain(traced.flow)} trips"
            text += f" of {len(pairs):,} pairs, most of all {', '.join(named)}." if pairs else "."
            if self.select_pairs:
                names = [n for n in rl.PairFlow._fields if n != "user_class" or game.class_names[0]]
                write_pairs(self.select_pairs, names, map(attrgetter(*names), pairs))
        if self.flows:
            rl.write_links(game, self.flows, **columns)
        if self.turn_flows:
            write_pairs(self.turn_flows, rl.TurnFlow._fields, rl.turn_flows(solved, theta))
        if self.skims:
            rl.write_skims(rl.skims(game, found.flow), self.skims)
        return fields, text

    def _selected(self, game: "rl.RoutingGame") -> "Hashable":
        from routelearn.game.labels import link_id_of

        (link,) = game.network.find_links([link_id_of(game.network, str(self.select_link))])
        return game.network.link_ids[link]
