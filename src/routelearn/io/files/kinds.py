"""Files that are often given to us and that we do not read: what each is, and what to give."""

import re
from pathlib import Path

from routelearn.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
OMX_SUFFIXES = (".omx", ".h5", ".hdf5")
LAYER_SUFFIXES = (".gpkg", ".shp", ".sqlite")
_WITH_PARTS = WORKBOOK_SUFFIXES + OMX_SUFFIXES + LAYER_SUFFIXES

_WITH_PART = re.compile(rf"(.*(?:{'|'.join(map(re.escape, _WITH_PARTS))}))#([^/\\]+)", re.I)
_UNPACK = "Unpack it, and give the folder or the file inside."
_EXPORT = "Export the table as CSV, or as a workbook."
_EXPORT_LINKS = (
    "Export its links as CSV, with the columns from_node, to_node, free_flow_time and capacity."
)
_GIVE_SHAPEFILE = "Give the .shp file that it belongs to, or export it as CSV."
_CONVERT_OSM = "Convert it with OSMnx (give the .graphml file) or osm2gmns (give the folder)."
_XML = rb"(?s)\s*(?:<[?!][^>]*>\s*)*<"

# By what the file starts with. The first that matches counts.
_KINDS = (
    (rb"(?s)PK\x03\x04.*(xl/|opendocument\.spr)", "a workbook", "End its name in .xlsx or .ods."),
    (rb"PK\x03\x04", "a zip archive", _UNPACK),
    (rb"\x1f\x8b", "compressed with gzip", _UNPACK),
    (rb"(?s)BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd", "compressed", _UNPACK),
    (rb"(?s).{257}ustar", "a tar archive", _UNPACK),
    (rb"\xd0\xcf\x11\xe0", "an Office file", "If it is a workbook, end its name in .xls."),
    (rb"\x89HDF", "an HDF5 file", "If it is OMX demand, end its name in .omx and use --demand."),
    (rb"SQLite format 3", "an SQLite database", "End its name in .gpkg or .sqlite."),
    (rb"PAR1\x15", "a Parquet file", "Save it as CSV, or in Python give the DataFrame."),
    (rb"%PDF-", "a PDF document", "Give the table that it was printed from."),
    (rb"\x00\x00\x27\x0a", "a shapefile", "End its name in .shp."),
    (rb"(?s)[\x03\x30\x83].[\x01-\x0c][\x01-\x1f].{3}\x00", "a dBase table", _GIVE_SHAPEFILE),
    (rb"(?s).{4}\n\tOSMHeader", "an OpenStreetMap extract", _CONVERT_OSM),
    (_XML + rb"osm\b", "OpenStreetMap XML", _CONVERT_OSM),
    (_XML + rb"graphml\b", "GraphML", "End its name in .graphml, and give it as the network."),
    (_XML + rb"network[\s>]", "a MATSim network, in XML", _EXPORT_LINKS),
    (
        _XML + rb"net version",
        "a SUMO network",
        "End its name in .net.xml, and give it as the network.",
    ),
    (rb"(?i)\s*<(!doctype html|html)", "a web page", "Download the raw file that it shows."),
    (rb"\s*<\?xml", "XML", "Give a CSV table, a workbook, or a TNTP or GraphML file."),
    (rb'\s*(\{\s*"|\[\s*[\[{])', "JSON", _EXPORT),
    (rb"\$VISION", "a Visum file", _EXPORT_LINKS),
    (rb"(?:c\b[^\n]*\n|\r?\n)*t (nodes|links|matrices)\b", "an EMME file", _EXPORT),
    (rb"version https://git-lfs", "a Git LFS pointer", "Get the data with git lfs pull."),
)
_HEAD_BYTES = 4096


def refuse_other_kinds(path: Path, but: str | None = None) -> None:
    """Refuse a file that shows itself to be of one of these kinds, `but` the one expected."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    for start, kind, remedy in _KINDS:
        if re.match(start, head):
            if kind == but:
                return
            raise InputError(f"{path} is {kind}, and cannot be read as it is. {remedy}")


def is_workbook(path: Path) -> bool:
    """Whether `path` is named like a workbook."""
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def has_layers(path: Path) -> bool:
    """Whether `path` is named like a file of a GIS."""
    return path.suffix.lower() in LAYER_SUFFIXES


def is_sumo(path: Path, kind: str = "") -> bool:
    """Whether `path` is named like one of SUMO's files, of that `kind` such as ".net"."""
    return path.name.lower().endswith((f"{kind}.xml", f"{kind}.xml.gz"))


def split_part(source: str | Path) -> tuple[Path, str | None]:
    """The file and the sheet, layer or matrix in ``FILE.xlsx#SHEET`` or ``FILE.omx#MATRIX``."""
    named = _WITH_PART.fullmatch(str(source))
    return (Path(named[1]), named[2]) if named else (Path(source), None)
