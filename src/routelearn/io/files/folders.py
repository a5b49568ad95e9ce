"""Find the files that belong together, whatever their letter case."""

import os
import re
from pathlib import Path

from routelearn.errors import InputError
from routelearn.io.files.kinds import WORKBOOK_SUFFIXES, has_layers, is_sumo, is_workbook
from routelearn.io.wording import listed

TNTP_ENDING = r"\.(?:tntp|txt|dat)"
_TEXT_TABLE_ENDING = r"\.(?:csv|tsv|txt|dat)"
_WORKBOOK_ENDING = f"(?:{'|'.join(map(re.escape, WORKBOOK_SUFFIXES))})"
_TABLE_ENDING = f"(?:{_TEXT_TABLE_ENDING}|{_WORKBOOK_ENDING})"

_PREFIX = r"(.*[-_. ]|)"
_NETWORK_STEM = rf"{_PREFIX}(?:net|network|links?|edges?)"
_NETWORK_FILES = (
    rf"{_PREFIX}net(?:work)?{TNTP_ENDING}",
    rf"links?{_TEXT_TABLE_ENDING}",
    rf"{_NETWORK_STEM}{_TEXT_TABLE_ENDING}",
    r".*\.graphml",
    rf"{_NETWORK_STEM}{_WORKBOOK_ENDING}",
    r"(?!.*(?:trips?|demand|nodes?|flows?|tolls?)\.).*\.tntp",
    rf"(?!.*(?:trips?|demand|nodes?)\.).*{_WORKBOOK_ENDING}",
    r"project_database\.sqlite",
    r".*\.net\.xml(?:\.gz)?",
    rf"{_NETWORK_STEM}\.(?:gpkg|shp)",
    r"(?!.*nodes?\.).*\.(?:gpkg|shp)",
)
_DEMAND_FILE = rf"(?:demand|trips?|od)(?:[-_ ]?matrix)?(?:{TNTP_ENDING}|{_TABLE_ENDING}|\.omx)"


def network_file_in(folder: Path) -> Path | None:
    """The net file or table of links in `folder`. Several are refused."""
    files = _networks_in(folder)
    if len(files) > 1:
        raise InputError(
            f"{folder} holds several networks: {listed(path.name for path in files)}. "
            "Give one of these files instead of the folder."
        )
    return files[0] if files else None


def network_name(network: Path) -> str:
    """What to call the network in this file: "Anaheim" for Anaheim_net.tntp or Anaheim/link.csv."""
    own = _own_prefix(network).strip("-_. ").removesuffix("project_database")
    return own or network.resolve().parent.name or "network"


def beside(network: Path, name: str) -> list[Path]:
    """The files beside `network` that match the regular expression `name`.

    Those that start like the network's file count first, then those that also end like it, and
    text files before workbooks.
    """
    files = _files_named(network.parent, re.escape(_prefix(network)) + name)
    files = files or _files_named(network.parent, name)
    alike = [path for path in files if path.suffix.lower() == network.suffix.lower()]
    return alike or [path for path in files if not is_workbook(path)] or files


def table_beside(network: Path, stem: str) -> Path | None:
    """A further table of the network, such as its nodes. It is a workbook only beside one."""
    ending = _TABLE_ENDING if is_workbook(network) else _TEXT_TABLE_ENDING
    ending = rf"(?:{ending}|\.shp|\.gpkg)" if has_layers(network) else ending
    return next(iter(beside(network, stem + ending)), None)


def demand_beside(network: Path) -> Path:
    """The demand file that goes with `network`."""
    files = beside(network, _DEMAND_FILE)
    if is_sumo(network):
        files = files or _files_named(network.parent, r".*(?:rou|trips|flows)\.xml(?:\.gz)?")
    elif has_layers(network) and (matrices := network.with_name("matrices")).is_dir():
        files = files or _files_named(matrices, _DEMAND_FILE)
    if len(files) != 1:
        found = (
            f"are {listed(path.name for path in files)}" if files else "is no trips or demand file"
        )
        raise InputError(f"Beside {network} there {found}. Name the demand with --demand FILE.")
    return files[0]


def _networks_in(folder: Path) -> list[Path]:
    return next(filter(None, (_files_named(folder, name) for name in _NETWORK_FILES)), [])


def _own_prefix(network: Path) -> str:
    stem = re.fullmatch(_NETWORK_STEM, network.stem, re.I)
    return stem[1] if stem else f"{network.stem}_"


def _prefix(network: Path) -> str:
    """How the names of the network's files start.

    A folder's only network that is not called X_net goes with its only X_trips.
    """
    prefix = _own_prefix(network)
    if prefix and re.fullmatch(_NETWORK_STEM, network.stem, re.I):
        return prefix
    demands = _files_named(network.parent, _PREFIX + _DEMAND_FILE)
    prefixes = {re.sub(_DEMAND_FILE + "$", "", path.name.lower()) for path in demands}
    is_alone = len(prefixes) == 1 and _networks_in(network.parent) == [network]
    return (prefixes.pop() if is_alone else prefix) or prefix


def _files_named(folder: Path, pattern: str) -> list[Path]:
    try:
        # ~$ starts the lock file of a workbook that is open.
        names = sorted(name for name in os.listdir(folder) if name[0] not in ".~")  # noqa: PTH208
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}.") from error
    matching = map(folder.joinpath, filter(re.compile(pattern, re.I).fullmatch, names))
    return [path for path in matching if path.is_file()]
