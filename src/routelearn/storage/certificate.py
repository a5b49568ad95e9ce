"""Proof certificates as JSON. Exact numbers are strings, so that no reader rounds them."""

import json
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from routelearn.errors import InputError
from routelearn.runtime.atomic import require_ending, written_whole
from routelearn.storage.fields import exact, require_keys, typed
from routelearn.symbolic.formula import number_text
from routelearn.symbolic.statements import Rejected
from routelearn.twolink.proofs.certificate import WITNESSES, Certificate, Claim, Interval

if TYPE_CHECKING:
    from routelearn.orbits.proofs.certificate import NetworkCertificate

FORMAT = "routelearn-certificate"
FORMAT_VERSION = 3
"""That of certificates about networks. Those about two links need no more than version 2."""
MAX_BYTES, _MAX_BYTES_OF_TWO_LINKS = 50_000_000, 1_000_000
_KEYS = ["format", "format_version", "regularizer", "a", "open", "claims"]


def save_certificate(certificate: "Certificate | NetworkCertificate", path: str | Path) -> None:
    """Write `certificate`, whole or not at all.

    Parameters
    ----------
    certificate
        From `prove`, or from `twolink.prove`.
    path
        A name that ends in ``.json``.
    """
    from routelearn.orbits.proofs.certificate import NetworkCertificate
    from routelearn.storage.network_certificate import network_fields

    require_ending(path, ".json")
    if not isinstance(certificate, Certificate | NetworkCertificate):
        raise InputError(f"A {type(certificate).__name__} is no certificate; get one from prove.")
    if isinstance(certificate, Certificate):
        text = json.dumps(_two_link_fields(certificate), indent=1)
    else:
        envelope = {"format": FORMAT, "format_version": FORMAT_VERSION}
        text = json.dumps(envelope | network_fields(certificate), separators=(",", ":"))
    with written_whole(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def _two_link_fields(certificate: Certificate) -> dict[str, Any]:
    costs = dict(zip(("cost1", "cost2"), certificate.costs or (), strict=False))
    return {
        "format": FORMAT,
        "format_version": 2,
        "regularizer": certificate.regularizer,
        "a": _interval_text(certificate.a),
        **({} if certificate.b is None else {"b": number_text(certificate.b)}),
        **costs,
        "memory_loss": number_text(certificate.memory_loss),
        "open": [_interval_text(part) for part in certificate.open],
        "claims": [_claim_fields(claim) for claim in certificate.claims],
    }


def _claim_fields(claim: Claim) -> dict[str, Any]:
    witness = {key: _exact_text(getattr(claim, key)) for key in WITNESSES[claim.name]}
    return {"name": claim.name, "a": _interval_text(claim.a), **witness}


def load_certificate(path: str | Path) -> Any:
    """Read a certificate, to be checked by `verify`, or if it is of two links by `twolink.verify`.

    Parameters
    ----------
    path
        A file from `save_certificate`, of this or an earlier format version.

    Returns
    -------
    NetworkCertificate or Certificate
        What the file says, not yet checked.

    Raises
    ------
    InputError
        If the file cannot be opened.
    TargetMissed
        If its contents are not a certificate of a known version.

    Examples
    --------
    >>> import tempfile
    >>> from routelearn.twolink import prove
    >>> certificate = prove("shannon", a=8, b=0.61)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_certificate(certificate, f"{folder}/proof.json")
    ...     load_certificate(f"{folder}/proof.json") == certificate
    True
    """
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Name a certificate.") from error
    try:
        return _certificate(_parsed(content))
    except InputError as failure:
        raise Rejected(f"Rejected at reading {path}: {failure}") from None


def _interval_text(interval: Interval) -> str | list[str]:
    return number_text(interval[0]) if interval[0] == interval[1] else _exact_text(interval)


def _exact_text(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_exact_text(item) for item in value]
    return number_text(value) if isinstance(value, Fraction) else value


def _parsed(content: bytes) -> Any:
    most = MAX_BYTES if b'"centres"' in content else _MAX_BYTES_OF_TWO_LINKS
    if len(content) > most:
        raise InputError(f"it is larger than {most:,} bytes.")
    # Nearly all of a sound one is its packed arrays, which are quick to parse.
    if content.count(b",") + content.count(b"[") > _MAX_BYTES_OF_TWO_LINKS:
        raise InputError("it has too many entries.")
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not complete, valid JSON ({str(error)[:100]}).") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # A referee would read the first of two equal keys, and Python the last.
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise InputError("an object has the same key twice.")
    return fields


def _certificate(fields: Any) -> "Certificate | NetworkCertificate":
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise InputError(f'it does not say "format": "{FORMAT}".')
    version = typed("format_version", fields.get("format_version"), int)
    if not 1 <= version <= FORMAT_VERSION:
        raise InputError(
            f"it has format version {version}, and this routelearn reads versions 1 to "
            f"{FORMAT_VERSION}."
        )
    if version > 2:
        # Checking a proof about two links needs no library of floats.
        from routelearn.storage.network_certificate import network_certificate

        return network_certificate(fields)
    # Version 1 knew only the costs of a share b, and no memory loss.
    links = ["b"] if version == 1 or "b" in fields else ["cost1", "cost2"]
    require_keys("the file", fields, [*_KEYS, *links, *["memory_loss"] * (version > 1)])
    formulas = tuple(typed(key, fields[key], str) for key in links if key != "b")
    claims = typed("claims", fields["claims"], list)
    return Certificate(
        regularizer=typed("regularizer", fields["regularizer"], str),
        a=_interval("a", fields["a"]),
        b=None if formulas else exact("b", fields["b"]),
        claims=tuple(_claim(f"claim {n}", claim) for n, claim in enumerate(claims, start=1)),
        open=tuple(_interval("open", part) for part in typed("open", fields["open"], list)),
        costs=formulas or None,
        memory_loss=exact("memory_loss", fields.get("memory_loss", "0")),
    )


def _claim(place: str, fields: Any) -> Claim:
    name = typed(f"the name of {place}", typed(place, fields, dict).get("name"), str)
    if name not in WITNESSES:
        raise InputError(f"{place} has the unknown name {name[:40]!r}.")
    require_keys(place, fields, ["name", "a", *WITNESSES[name]])
    witness = {key: _witness(key, f"{key} of {place}", fields[key]) for key in WITNESSES[name]}
    return Claim(name, _interval(f"a of {place}", fields["a"]), **witness)


def _witness(key: str, place: str, value: Any) -> Any:
    match key:
        case "method":
            return typed(place, value, str)
        case "bound":
            return exact(place, value)
        case "scores":
            return tuple(exact(place, item) for item in typed(place, value, list))
        case "weights":
            return tuple(typed(place, item, int) for item in typed(place, value, list))
    return typed(place, value, int)


def _interval(place: str, value: Any) -> Interval:
    low, high = value if isinstance(value, list) and len(value) == 2 else (value, value)
    return exact(place, low), exact(place, high)
