"""The argument and options with which every command names its network."""

from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from routelearn.errors import InputError

if TYPE_CHECKING:
    from routelearn.game.game import RoutingGame


def _option(help_: str, *flags: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=help_, metavar=metavar, rich_help_panel="Network")


@dataclass(frozen=True)
class NetworkOptions:
    """Each field is a parameter of `routelearn.load`, under the same name."""

    network: Annotated[
        str,
        typer.Argument(
            metavar="NETWORK",
            help="A TNTP net file, a table or GIS layer of links, a SUMO or GraphML file, a "
            "folder, a fetched network, or an example: city, braess, pigou, two-links, grid:N.",
        ),
    ]
    demand: Annotated[
        Path | None,
        _option("Trips as TNTP, a table or OMX, if not those beside the network.", metavar="FILE"),
    ] = None
    demand_scale: Annotated[float, _option("Multiply all trips by this.", metavar="S")] = 1.0
    toll_weight: Annotated[
        float | None, _option("Cost of one unit of toll, if not the network's own.", metavar="W")
    ] = None
    distance_weight: Annotated[
        float | None, _option("Cost of one unit of length, if not the network's own.", metavar="W")
    ] = None
    drop_unreachable: Annotated[
        bool, _option("Leave out the trips that have no route.", "--drop-unreachable")
    ] = False
    through_zones: Annotated[
        bool | None,
        _option(
            "Whether routes may pass through zones. By default the files decide.",
            "--through-zones/--no-through-zones",
        ),
    ] = None
    length_unit: Annotated[
        str | None, _option("Unit of the lengths: metre, kilometre, foot or mile.", metavar="UNIT")
    ] = None
    speed_unit: Annotated[
        str | None, _option("Unit of the speeds: km/h, mph, m/s, ft/s or knot.", metavar="UNIT")
    ] = None
    time_unit: Annotated[
        str | None,
        _option("Unit of the times, and so of cost: second, minute or hour.", metavar="UNIT"),
    ] = None
    matrix: Annotated[
        str | None, _option("The matrix to read, if an OMX file has several.", metavar="NAME")
    ] = None
    lookup: Annotated[
        str | None, _option("The zone lookup to use, if an OMX file has several.", metavar="NAME")
    ] = None
    nodes: Annotated[
        Path | None, _option("The nodes, if not those beside the network.", metavar="FILE")
    ] = None
    columns: Annotated[
        list[str] | None,
        _option(
            "Which column is which, in any table: capacity=CAP_AM. With nothing after the =, no "
            "column is. Can be repeated.",
            "--column",
            metavar="OURS=THEIRS",
        ),
    ] = None
    capacity_per: Annotated[
        str | None, _option("What a capacity is given for: link or lane.", metavar="link|lane")
    ] = None
    delay: Annotated[
        str | None,
        _option("The delay function, where the links name none.", metavar="bpr|conical|akcelik"),
    ] = None
    classes: Annotated[
        Path | None,
        _option(
            "A table of user classes: class,demand,share,pce,toll_weight,distance_weight,banned.",
            metavar="FILE",
        ),
    ] = None
    encoding: Annotated[
        str | None, _option("Encoding of the text files, if not UTF-8: cp1252.", metavar="NAME")
    ] = None
    turns: Annotated[
        Path | None,
        _option(
            "A table of from_link,to_link,penalty, where inf is a ban; or GMNS's movements, if not "
            "those beside the network.",
            metavar="FILE",
        ),
    ] = None
    no_turns: Annotated[bool, _option("Let all turns be free.", "--no-turns")] = False
    interactions: Annotated[
        Path | None,
        _option(
            "A table of link_id,other_link_id,weight: the flows that delay a link beside its own.",
            metavar="FILE",
        ),
    ] = None
    changes: Annotated[
        Path | None,
        _option(
            "A table of link_id,change,value,first_day,last_day. A row without days edits the "
            "network, and one with days is an event for simulate, sweep or fit.",
            metavar="FILE",
        ),
    ] = None

    def load(self) -> "RoutingGame":
        """Read the game that these options describe."""
        from routelearn.io.load import load

        return load(**self._options())

    def as_python(self) -> str:
        """The call that reads this game."""
        usual = NetworkOptions("")._options()
        given = (
            f"{name}={str(value) if isinstance(value, Path) else value!r}"
            for name, value in self._options().items()
            if value != usual[name]
        )
        return f"rl.load({', '.join(given).removeprefix('network=')})"

    def load_with_events(self) -> tuple["RoutingGame", dict[str, Any]]:
        """The game under the changes without days, and the others as options of a `Model`."""
        from routelearn.io.changes import read_changes

        with self.reading():
            game = replace(self, changes=None).load()
            changes = read_changes(game, self.changes) if self.changes else []
        edits, events = (
            [change for change in changes if change.dated == dated] for dated in (False, True)
        )
        options = {"changes": events, "drop_unreachable": self.drop_unreachable}
        return game.with_changes(edits, self.drop_unreachable), options

    def reading(self) -> AbstractContextManager[object]:
        """A block in which --column and --encoding hold for every table that is read.

        A command that reads counts or tolls as well reads them and the game in one such block.
        """
        from routelearn.io.files.reading import reading

        return reading(self._columns(), self.encoding)

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = asdict(self) | {"columns": self._columns()}
        if options.pop("no_turns"):
            if self.turns:
                raise InputError("Give either --turns or --no-turns.")
            options["turns"] = False
        return options

    def _columns(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for option in self.columns or ():
            ours, equals, theirs = option.partition("=")
            if not (ours and equals):
                raise InputError(f"--column {option}: write OURS=THEIRS, as in capacity=CAP_AM.")
            columns.setdefault(ours, []).append(theirs)
        return columns
