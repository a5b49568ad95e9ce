"""Download public networks into a cache, and find them there again."""

import os
from pathlib import Path

from routelearn.errors import InputError
from routelearn.io.catalogue import CATALOGUE, SOURCE, PublicNetwork, public_network
from routelearn.io.wording import quoted
from routelearn.runtime.progress import report_progress

_TIMEOUT_SECONDS = 30


def fetch(name: str, *, mirror: str | None = None) -> Path:
    """Download a network of the Transportation Networks for Research collection.

    The files come from a fixed commit and must match their checksums. Those already in the cache
    are kept. The data are for academic research only, and their source must be cited.

    Parameters
    ----------
    name
        Such as "SiouxFalls". Afterwards, `load` finds the network by this name.
    mirror
        The address of a copy of the collection; by default the environment variable
        ``ROUTELEARN_MIRROR``, or else GitHub.

    Returns
    -------
    pathlib.Path
        The network's folder, under ``ROUTELEARN_CACHE`` or else the user's cache folder.
    """
    import pooch

    entry = public_network(name)
    if entry is None:
        raise InputError(
            f"There is no public network {quoted(name)}. Choose one of "
            f"{', '.join(entry.name for entry in CATALOGUE)}."
        )
    base = (mirror or os.environ.get("ROUTELEARN_MIRROR") or SOURCE).rstrip("/")
    folder = cache_folder(entry)
    files = pooch.Pooch(folder, f"{base}/{entry.name}/", registry=dict(entry.files))
    download = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
    logger = pooch.get_logger()
    was_disabled, logger.disabled = logger.disabled, True
    try:
        for done, file in enumerate(entry.files):
            report_progress(f"Fetching {entry.name}", done, len(entry.files))
            files.fetch(file, downloader=download)
    except OSError as error:
        raise InputError(
            f"Cannot fetch {files.get_url(file)} into {folder}: {_cause(error)}. Check the "
            "connection and the folder, or name a copy of the collection with --mirror."
        ) from None
    except ValueError:
        raise InputError(
            f"{files.get_url(file)} does not match its checksum and was not kept. Try again, or "
            "name a faithful copy of the collection with --mirror."
        ) from None
    finally:
        logger.disabled = was_disabled
        report_progress(f"Fetching {entry.name}", len(entry.files), len(entry.files))
    return folder


def cache_folder(entry: PublicNetwork) -> Path:
    """Where `entry` is kept once it is fetched."""
    import pooch

    return Path(os.environ.get("ROUTELEARN_CACHE") or pooch.os_cache("routelearn")) / entry.name


def is_fetched(entry: PublicNetwork) -> bool:
    """Whether all files of `entry` are in the cache."""
    return all((cache_folder(entry) / file).is_file() for file in entry.files)


def _cause(error: OSError) -> str:
    response = getattr(error, "response", None)
    if response is not None:
        return f"the server answered {response.status_code} {response.reason}"
    return error.strerror or f"the request failed ({type(error).__name__})"
