"""Which tool wrote a table of links, and what that says about its columns."""

from dataclasses import dataclass

from routelearn.io.tables.table import Table


@dataclass(frozen=True)
class Dialect:
    """The conventions of a kind of table.

    Attributes
    ----------
    capacity_per
        What the column ``capacity`` is given for: "link" or "lane".
    has_road_classes
        Whether a link's class stands in for the speed, lanes or capacity that it lacks.
    toll_weight
        1 where tolls are in the unit of cost; 0 where they are money, whose worth in time only
        the user knows.
    length_unit
        What the tool writes, which counts where nothing else shows the unit.
    """

    name: str
    capacity_per: str
    has_road_classes: bool = True
    toll_weight: float = 0.0
    length_unit: str | None = None


PLAIN = Dialect("a plain table", "link", has_road_classes=False, toll_weight=1.0)
OPENSTREETMAP = Dialect("OpenStreetMap", "link")
# The specification, DTALite, Path4GMNS and AequilibraE's export all give capacity per lane.
GMNS = Dialect("GMNS", "lane")
OLD_OSM2GMNS = Dialect("osm2gmns before 1.0", "lane", length_unit="metre")
OSM2GMNS = Dialect("osm2gmns", "link", length_unit="metre")
# In a project, unlike in its export, capacities are used as they are.
AEQUILIBRAE = Dialect("an AequilibraE project", "link", length_unit="metre")


def dialect_of(table: Table) -> Dialect:
    """The dialect that the names of the columns show."""
    if not table.has_heading("from_node_id"):
        return PLAIN
    if table.has_heading("free_speed_raw"):
        return OSM2GMNS
    if table.has_heading("osm_way_id"):
        return OLD_OSM2GMNS if table.has_heading("from_biway", "link_type_name") else OSM2GMNS
    return GMNS
