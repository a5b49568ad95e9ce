"""Find the files that belong together, whatever their letter case."""

import re
from pathlib import Path

from routelearn.errors import InputError
from routelearn.io.text import listed

TNTP_ENDING = r"\.(?:tntp|txt|dat)"
TABLE_ENDING = r"\.(?:csv|tsv|txt)"

_NETWORK_STEM = r"(.*[-_. ]|)(?:net|network|links?|edges?)"
_NETWORK_FILES = (
    rf"(.*[-_. ]|)net(?:work)?{TNTP_ENDING}",
    rf"links?{TABLE_ENDING}",
    rf"{_NETWORK_STEM}{TABLE_ENDING}",
    r".*\.graphml",
)


def network_file_in(folder: Path) -> Path | None:
    """The net file or table of links in `folder`. Several are refused."""
    files = next(filter(None, (_files_named(folder, name) for name in _NETWORK_FILES)), [])
    if len(files) > 1:
        raise InputError(
            f"{folder} holds several networks: {listed(path.name for path in files)}. "
            "Give one of these files instead of the folder."
        )
    return files[0] if files else None


def network_name(network: Path) -> str:
    """What to call the network in this file: "Anaheim" for Anaheim_net.tntp or Anaheim/link.csv."""
    return _prefix(network).strip("-_. ") or network.resolve().parent.name or "network"


def beside(network: Path, name: str) -> list[Path]:
    """The files beside `network` that match the regular expression `name`.

    Those that start like the network's file count first, then those that also end like it.
    """
    files = _files_named(network.parent, re.escape(_prefix(network)) + name)
    files = files or _files_named(network.parent, name)
    return [path for path in files if path.suffix.lower() == network.suffix.lower()] or files


def demand_beside(network: Path) -> Path:
    """The demand file that goes with `network`."""
    name = rf"(?:demand|trips?|od)(?:[-_ ]?matrix)?(?:{TNTP_ENDING}|{TABLE_ENDING}|\.omx)"
    files = beside(network, name)
    if len(files) != 1:
        found = (
            f"are {listed(path.name for path in files)}" if files else "is no trips or demand file"
        )
        raise InputError(f"Beside {network} there {found}. Name the demand with --demand FILE.")
    return files[0]


def _prefix(network: Path) -> str:
    stem = re.fullmatch(_NETWORK_STEM, network.stem, re.I)
    return stem[1] if stem else f"{network.stem}_"


def _files_named(folder: Path, pattern: str) -> list[Path]:
    try:
        files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}.") from error
    return [path for path in files if re.fullmatch(pattern, path.name, re.I) and path.is_file()]
