"""SUMO's files, through its own library."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.sax import SAXException

from routelearn.errors import InputError
from routelearn.runtime.atomic import note_input

NO_SUMO = (
    "SUMO was not found. Set SUMO_HOME to your own, or install the extra: pip install '.[sumo]'"
)
_DEEPEST_INCLUDE = 20


def sumolib() -> Any:
    """The library, which is also in the folder ``tools`` of a SUMO of the user's own."""
    if (home := os.environ.get("SUMO_HOME")) and (
        tools := str(Path(home, "tools"))
    ) not in sys.path:
        sys.path.append(tools)
    try:
        import sumolib
    except ImportError:
        raise InputError(NO_SUMO) from None
    return sumolib


def read_net(path: Path, with_signals: bool = False) -> Any:
    """The network in that file, without the edges inside its junctions."""
    note_input(path)
    try:
        net = sumolib().net.readNet(
            str(path.resolve()), withFoes=False, withPrograms=with_signals, lxml=False
        )
    except (OSError, EOFError, SAXException, KeyError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a SUMO network: {error}") from error
    if not net.getEdges():
        raise InputError(f"{path} has no edges. Give the network that netconvert wrote.")
    return net


def elements(path: Path, depth: int = 0) -> Iterator[Element]:
    """The elements under the root of a file, with those of its includes and intervals."""
    note_input(path)
    if depth > _DEEPEST_INCLUDE:
        raise InputError(f"{path} includes itself. Remove that include.")
    try:
        with sumolib().openz(str(path.resolve()), "rb") as file:
            opened: list[Element] = []
            for event, element in ElementTree.iterparse(file, ("start", "end")):
                if event == "start":
                    opened.append(element)
                    continue
                opened.pop()
                if len(opened) == 1:
                    opened[0].remove(element)
                    element.tail = None
                    yield from _unwrapped(element, path, depth)
    except (OSError, EOFError, ElementTree.ParseError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def seconds(text: str | None) -> float | None:
    """A time as SUMO writes it; None for a word such as "triggered"."""
    try:
        return None if text is None else sumolib().miscutils.parseTime(text)
    except ValueError:
        return None


def _unwrapped(element: Element, path: Path, depth: int) -> Iterator[Element]:
    if element.tag == "include":
        yield from elements(path.parent / element.get("href", ""), depth + 1)
    elif element.tag == "interval":
        for flow in element:
            for name in element.attrib.keys() & {"begin", "end"} - flow.attrib.keys():
                flow.set(name, element.attrib[name])
            yield flow
    else:
        yield element
