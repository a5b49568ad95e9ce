"""One small town, written in every text format."""

import numpy as np
import pytest

from routelearn.io.load import load

NET = """\
<NUMBER OF ZONES> 3
<NUMBER OF NODES> 4
<FIRST THRU NODE> 1
<NUMBER OF LINKS> 5
<END OF METADATA>

~ init_node term_node capacity length free_flow_time b power speed toll link_type ;
\t1\t2\t1200\t1.5\t1.5\t0.15\t4\t60\t0\t1\t;
\t2\t3\t1500\t2.25\t2.25\t0.15\t4\t60\t0\t1\t;
\t1\t4\t2400\t3\t3\t0.5\t2\t60\t0\t1\t;
\t4\t3\t1800\t2.5\t2.5\t0.15\t4\t60\t0\t1\t;
\t3\t1\t900\t4\t4\t0.15\t4\t60\t0\t1\t;
"""
TRIPS = """\
<NUMBER OF ZONES> 3
<TOTAL OD FLOW> 3070.75
<END OF METADATA>

Origin 1
  2 : 1250;  3 : 1800.5;
Origin 3
  2 : 20.25;
"""
TOWN = {
    "tntp": {
        "town_net.tntp": NET,
        "town_trips.tntp": TRIPS,
        "town_node.tntp": "Node\tX\tY\t;\n1\t0\t0\t;\n2\t1.5\t0\t;\n3\t3.5\t0\t;\n4\t1.5\t2\t;\n",
    },
    "plain": {
        "links.csv": "from,to,free_flow_time,capacity,b,power\n1,2,1.5,1200,0.15,4\n"
        "2,3,2.25,1500,0.15,4\n1,4,3,2400,0.5,2\n4,3,2.5,1800,0.15,4\n3,1,4,900,0.15,4\n",
        "demand.csv": "origin,destination,trips\n1,2,1250\n1,3,1800.5\n3,2,20.25\n",
    },
    "gmns": {
        "link.csv": "link_id,from_node_id,to_node_id,directed,length,free_speed,lanes,capacity,"
        "vdf_alpha,vdf_beta\n1,1,2,true,1.5,60,2,600,0.15,4\n2,2,3,true,2.25,60,1,1500,0.15,4\n"
        "3,1,4,true,1.5,30,3,800,0.5,2\n4,4,3,true,2.5,60,2,900,0.15,4\n"
        "5,3,1,true,4,60,1,900,0.15,4\n",
        "node.csv": "node_id,x_coord,y_coord,zone_id\n1,0,0,11\n2,1.5,0,12\n3,3.5,0,13\n"
        "4,1.5,2,14\n",
        "config.csv": "dataset_name,long_length,speed\nTown,mile,mph\n",
        "demand.csv": "o_zone_id,d_zone_id,volume\n11,12,1250\n11,13,1800.5\n13,12,20.25\n",
    },
}
TOWN["matrix"] = TOWN["plain"] | {"demand.csv": ",1,2,3\n1,0,1250,1800.5\n2,,,\n3,0,20.25,0\n"}


@pytest.fixture(scope="session")
def town_files():
    """``{format: {file name: text}}``."""
    return TOWN


@pytest.fixture(scope="session")
def folder_of(tmp_path_factory):
    """Write ``{file name: text}`` into a new folder, byte for byte."""

    def write(files):
        folder = tmp_path_factory.mktemp("town")
        for name, text in files.items():
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return folder

    return write


@pytest.fixture(scope="session")
def town(folder_of):
    """The town's folder in one format, with ``(file, old, new)`` replacements made."""

    def write(kind, *edits):
        files = dict(TOWN[kind])
        for name, old, new in edits:
            assert old in files[name]
            files[name] = files[name].replace(old, new, 1)
        return folder_of(files)

    return write


@pytest.fixture(scope="session")
def assert_is_town():
    """Check a game against the town's values, worked out here from the BPR formula."""

    def check(game):
        time = np.array([1.5, 2.25, 3, 2.5, 4])
        load = 1000 / np.array([1200, 1500, 2400, 1800, 900])
        cost = time * (1 + np.array([0.15, 0.15, 0.5, 0.15, 0.15]) * load ** [4, 4, 2, 4, 4])
        assert game.costs(np.full(5, 1000.0)) == pytest.approx(cost, rel=1e-13)
        assert list(map(game.network.ends, range(5))) == [(1, 2), (2, 3), (1, 4), (4, 3), (3, 1)]
        assert game.pair_ids() == [(1, 2), (1, 3), (3, 2)]
        assert game.demand.volume.tolist() == [1250, 1800.5, 20.25]
        assert game.network.graph.through.all()

    return check


@pytest.fixture(scope="session")
def read(folder_of):
    """Load the text of a table of links, with ten trips from node 1 to node 2 by default."""

    def game(links, demand="origin,destination,trips\n1,2,10\n", files=None, **options):
        return load(
            folder_of({"links.csv": links, "demand.csv": demand} | (files or {})), **options
        )

    return game
