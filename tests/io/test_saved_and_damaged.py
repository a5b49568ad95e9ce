"""Files as people save them give the clean result; damaged ones give a game or our error."""

import re

import h5py
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from routelearn.errors import InputError
from routelearn.io.counts import read_counts
from routelearn.io.flows import read_flows
from routelearn.io.load import load
from routelearn.io.tolls import read_tolls

KINDS = ["tntp", "plain", "matrix", "gmns"]


def semicolons(text):
    return text.replace(",", ";").replace("\t", ";")


SAVED = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "semicolons": semicolons,
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: semicolons(text).replace(".", ","),
    "upper case": str.upper,
    "lower case": str.lower,
    "stray spaces": lambda text: re.sub(r"([,\t\n])", r" \1 ", text),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n  \n"),
    "title": lambda text: "Town model, base year 2024\n\n" + text,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("way", SAVED)
def test_saved_another_way(town_files, folder_of, assert_is_town, kind, way):
    files = {name: SAVED[way](text) for name, text in town_files[kind].items()}
    assert_is_town(load(folder_of(files)))


@pytest.mark.parametrize("name", ["town_net.tntp", "town_trips.tntp"])
def test_tntp_cut_at_any_line_end_is_caught(town_files, folder_of, name):
    lines = town_files["tntp"][name].splitlines(keepends=True)
    for kept in range(len(lines)):
        with pytest.raises(InputError, match=name):
            load(folder_of(town_files["tntp"] | {name: "".join(lines[:kept])}))


INSERTS = [
    *(bytes([byte]) for byte in b'\x00\xff\n\t ,;:."~<>-e019'),
    *(b"nan", b"inf", b"1e308", b"1e999", b"1e-320", b"9" * 30, b"9" * 5000, b"Origin"),
]
# Where to edit, how many bytes to remove, and what to put there; then how much of it to keep.
EDIT = st.tuples(st.integers(0, 10**4), st.integers(0, 6), st.sampled_from([b"", *INSERTS]))
DAMAGE = st.tuples(st.lists(EDIT, max_size=3), st.none() | st.integers(0, 10**4))


def damaged(content, damage):
    edits, cut = damage
    for position, removed, inserted in edits:
        position %= len(content) + 1
        content = content[:position] + inserted + content[position + removed :]
    return content if cut is None else content[: cut % (len(content) + 1)]


def assert_valid_or_refused(network, **options):
    try:
        game = load(network, **options)
    except InputError as error:
        message = str(error)
    else:
        cost = game.costs(np.full(game.network.links, game.demand.total))
        assert np.isfinite(cost).all()
        assert (cost >= 0).all()
        assert (game.demand.volume > 0).all()
        message = game.summary()
    assert 0 < len(message) < 2000


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=250)
@given(which=st.integers(0, 11), damage=DAMAGE)
def test_damaged_text(town_files, folder_of, kind, which, damage):
    files = town_files[kind]
    name = list(files)[which % len(files)]
    assert_valid_or_refused(folder_of(files | {name: damaged(files[name].encode(), damage)}))


@pytest.mark.filterwarnings("ignore:No key type")
@settings(max_examples=150)
@given(damage=DAMAGE)
def test_damaged_graphml(folder_of, damage):
    graph = nx.MultiDiGraph([(1, 2, {"highway": "primary", "length": 90.0, "lanes": "2"})])
    content = damaged("\n".join(nx.generate_graphml(graph)).encode(), damage)
    assert_valid_or_refused(folder_of({"streets.graphml": content}), demand={(1, 2): 1})


@settings(max_examples=150)
@given(flips=st.lists(st.tuples(st.integers(0, 10**4), st.integers(0, 255)), max_size=8))
def test_damaged_omx(town, flips):
    folder = town("plain")
    path = folder / "matrix.omx"
    with h5py.File(path, "w") as file:
        file["data/car"], file["lookup/taz"] = np.ones((3, 3)), [1, 2, 3]
    content = bytearray(path.read_bytes())
    for position, byte in flips:
        content[position % len(content)] = byte
    path.write_bytes(content)
    assert_valid_or_refused(folder, demand=path)


@pytest.mark.parametrize(
    ("reader", "content", "values"),
    [
        (read_counts, b"day,link_id,flow\n2024-01-01,1,2.5\n2024-01-02,3,7\n", lambda r: r.flow),
        (read_tolls, b"link_id,from,to,toll\n1,1,2,2.5\n5,2,3,7\n", lambda r: [*r.values()]),
        (read_flows, b"From To Volume\n1 2 1\n1 3 2\n2 4 1\n3 4 2.5\n2 3 0\n", list),
    ],
    ids=["counts", "tolls", "flows"],
)
@settings(max_examples=150)
@given(damage=DAMAGE)
def test_damaged_link_values(folder_of, reader, content, values, damage):
    path = folder_of({"values.txt": damaged(content, damage)}) / "values.txt"
    try:
        read = np.array(values(reader(load("braess"), path)))
    except InputError as error:
        accepted_or_named = "values.txt" in str(error)
    else:
        accepted_or_named = (np.isfinite(read) & (read >= 0)).all()
    assert accepted_or_named
