"""The fields of a certificate about a network. Its sets are packed little-endian floats."""

import base64
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.orbits.proofs.certificate import (
    MOST_LINKS,
    MOST_ROUTES,
    Link,
    Loop,
    NetworkCertificate,
    Pair,
)
from routelearn.storage.fields import exact, require_keys, typed
from routelearn.symbolic.formula import number_text

_NAMES, _SETTINGS = ["network", "route_set", "rule"], ["rate", "memory_loss"]
_COUNTS = ["period", "unstable", "dimension", "frame_bits"]


def network_fields(certificate: NetworkCertificate) -> dict[str, Any]:
    """In JSON's types."""
    return {
        **{name: getattr(certificate, name) for name in _NAMES},
        **{name: number_text(getattr(certificate, name)) for name in _SETTINGS},
        "links": [
            {
                "id": link.id,
                "constant": number_text(link.constant),
                "capacity": number_text(link.capacity),
                "terms": [list(map(number_text, term)) for term in link.terms],
            }
            for link in certificate.links
        ],
        "pairs": [
            {"trips": number_text(pair.trips), "routes": pair.routes} for pair in certificate.pairs
        ],
        "claims": [
            {
                "name": loop.name,
                "period": loop.period,
                "unstable": loop.unstable,
                "bound": number_text(loop.bound),
                "dimension": loop.centres.shape[1],
                "frame_bits": 8 * loop.frames.itemsize,
                "centres": _packed(loop.centres),
                "frames": _packed(loop.frames),
            }
            for loop in certificate.claims
        ],
    }


def network_certificate(fields: dict[str, Any]) -> NetworkCertificate:
    """From what `network_fields` gives, in its envelope."""
    lists = {"links": MOST_LINKS, "pairs": MOST_ROUTES, "claims": 100}
    require_keys("the file", fields, ["format", "format_version", *_NAMES, *_SETTINGS, *lists])
    for name, most in lists.items():
        if len(typed(name, fields[name], list)) > most:
            raise InputError(f"it has more than {most:,} {name}.")
    return NetworkCertificate(
        **{name: typed(name, fields[name], str) for name in _NAMES},
        rate=exact("rate", fields["rate"]),
        memory_loss=exact("memory_loss", fields["memory_loss"]),
        links=tuple(map(_link, fields["links"])),
        pairs=tuple(map(_pair, fields["pairs"])),
        claims=tuple(map(_loop, fields["claims"])),
    )


def _link(fields: Any) -> Link:
    require_keys("a link", typed("a link", fields, dict), list(Link._fields))
    terms = typed("terms", fields["terms"], list)
    if len(terms) > 100 or any(len(typed("a term", term, list)) != 2 for term in terms):
        raise InputError("a link must have a few terms, each a weight and a power.")
    return Link(
        typed("a link's id", fields["id"], str),
        exact("a constant", fields["constant"]),
        exact("a capacity", fields["capacity"]),
        tuple((exact("a weight", weight), exact("a power", power)) for weight, power in terms),
    )


def _pair(fields: Any) -> Pair:
    require_keys("a pair", typed("a pair", fields, dict), list(Pair._fields))
    routes = (typed("a route", route, list) for route in typed("routes", fields["routes"], list))
    ways = tuple(tuple(typed("a route's link", link, int) for link in route) for route in routes)
    return Pair(exact("trips", fields["trips"]), ways)


def _loop(fields: Any) -> Loop:
    keys = ["name", "bound", "centres", "frames", *_COUNTS]
    require_keys("a claim", typed("a claim", fields, dict), keys)
    period, unstable, size, bits = (typed(name, fields[name], int) for name in _COUNTS)
    if bits not in (32, 64) or not 0 < size <= MOST_LINKS:
        raise InputError("a claim's frames must have 32 or 64 bits, and a sound dimension.")
    centres, frames = (
        _unpacked(fields["centres"], 64, size),
        _unpacked(fields["frames"], bits, size, size),
    )
    name, bound = typed("a claim's name", fields["name"], str), exact("bound", fields["bound"])
    return Loop(name[:40], period, unstable, centres, frames, bound)


def _packed(values: np.ndarray) -> str:
    return base64.b64encode(values.astype(f"<f{values.itemsize}").tobytes()).decode()


def _unpacked(text: Any, bits: int, *shape: int) -> np.ndarray:
    try:
        content = base64.b64decode(typed("an array", text, str), validate=True)
        return np.frombuffer(content, f"<f{bits // 8}").reshape(-1, *shape)
    except ValueError:
        raise InputError("an array of a claim is not whole, or not base64.") from None
