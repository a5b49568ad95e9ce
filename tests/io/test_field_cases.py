"""Small files shaped like the output of the field's tools, each run through the command line."""

import networkx as nx
import pandas as pd
import pytest

GMNS = "link_id,from_node_id,to_node_id"
ROADS = f"{GMNS},directed,length,free_speed,lanes,capacity,allowed_uses\n"
ONE_WAY = "o_zone_id,d_zone_id,volume\n1,2,600\n"
BOTH_WAYS = ONE_WAY + "2,1,300\n"


def bpr(time, capacity, flow):
    """The total cost of `flow` on one link."""
    return flow * time * (1 + 0.15 * (flow / capacity) ** 4)


def graphml(*edges):
    tags = {"highway": "secondary", "oneway": "True", "lanes": "1"}
    graph = nx.MultiDiGraph([(tail, head, tags | own) for tail, head, own in edges])
    return "\n".join(nx.generate_graphml(graph))


STREET = {"length": "500", "oneway": "False", "lanes": "3", "lanes:forward": "2"}
# Files, the flow on each link, the total cost, and words of the summary.
CASES = {
    "osm2gmns gives the whole link's capacity": (
        {
            "link.csv": f"{GMNS},osm_way_id,vdf_fftt,lanes,capacity\n"
            "1,1,2,8,4,2,3200\n2,1,2,9,4,1,1600"
        },
        [400, 200],
        bpr(4, 4800, 600),
        "whole link",
    ),
    "osm2gmns leaves speeds in mph": (
        {
            "link.csv": f"{GMNS},length,free_speed,free_speed_raw,capacity\n"
            "1,1,3,3218.688,40,40 mph,900\n2,3,2,1000,60,,900\n"
        },
        [600, 600],
        bpr(3 + 1, 900, 600),
        "mph on the 1 link",
    ),
    "DTALite gives both directions one id": (
        {
            "link.csv": f"{GMNS},vdf_fftt,capacity\n4,1,2,3,900\n4,2,1,5,900",
            "demand.csv": BOTH_WAYS,
        },
        [600, 300],
        bpr(3, 900, 600) + bpr(5, 900, 300),
        "share an id",
    ),
    "AequilibraE exports an undirected row and its reverse": (
        {"link.csv": ROADS + "8,1,2,0,2,40,1,900,c\n8,2,1,1,2,30,1,700,c", "demand.csv": BOTH_WAYS},
        [600, 300],
        bpr(3, 900, 600) + bpr(4, 700, 300),
        "share an id",
    ),
    "direction 0 is two-way": (
        {
            "links.csv": "a_node,b_node,direction,time,capacity\n1,2,0,3,900\n1,2,-1,30,900",
            "demand.csv": BOTH_WAYS,
        },
        [600, 300, 0],
        bpr(3, 900, 600) + bpr(3, 900, 300),
        "Two-way: 1 row",
    ),
    "letters of modes": (
        {
            "link.csv": ROADS + "1,1,2,1,1,40,1,900,cf\n2,1,2,1,2,40,1,900,fa",
            "use_definition.csv": "use,mode_id\nauto,a\ncycle,c\nfoot,f\n",
        },
        [0, 600],
        bpr(3, 900, 600),
        "Blocked",
    ),
    "groups of uses": (
        {
            "link.csv": ROADS + "1,1,2,1,1,40,1,900,active\n2,1,2,1,2,40,1,900,traffic",
            "use_group.csv": 'use_group,uses\nactive,"walk, bike"\ntraffic,"light, bus"\nlight,sov',
        },
        [0, 600],
        bpr(3, 900, 600),
        "Blocked",
    ),
    "NaN is an empty cell": (
        {"link.csv": ROADS + "1,1,2,NaN,2,NaN,NaN,NaN,NaN"},
        [600],
        bpr(3, 900, 600),
        "Default speed",
    ),
    "a misspelt column is named": (
        {"link.csv": f"{GMNS},vdf_fftt,capacity,VDF_bta\n1,1,2,3,900,2"},
        [600],
        bpr(3, 900, 600),
        "not used: 'VDF_bta'",
    ),
    "Path4GMNS leaves volumes empty": (
        {"link.csv": ROADS + "1,1,2,1,2,40,1,900,all", "demand.csv": ONE_WAY + "2,1,\n"},
        [600],
        bpr(3, 900, 600),
        "cell is empty: 1 pair",
    ),
    "closed roads": (
        {
            "g.graphml": graphml(
                (1, 2, {"length": "90", "access": "private"}),
                (1, 2, {"length": "90", "access": "yes", "motorcar": "no"}),
                (1, 2, {"length": "90", "highway": "proposed"}),
                (1, 2, {"length": "2500", "access": "no", "motor_vehicle": "yes"}),
            )
        },
        [0, 0, 0, 600],
        bpr(3, 1200, 600),
        "3 links",
    ),
    "lanes by direction": (
        {
            "g.graphml": graphml(
                (1, 2, STREET | {"reversed": "False"}), (2, 1, STREET | {"reversed": "True"})
            ),
            "demand.csv": BOTH_WAYS,
        },
        [600, 300],
        bpr(0.6, 2400, 600) + bpr(0.6, 1200, 300),
        "secondary 1200",
    ),
    "knots, and a code for a speed limit": (
        {
            "g.graphml": graphml(
                (1, 3, {"length": "1852", "maxspeed": "30 knots"}),
                (3, 2, {"length": "2500", "maxspeed": "IT:urban"}),
            )
        },
        [600, 600],
        bpr(2 + 3, 1200, 600),
        "maxspeed 'IT:urban'",
    ),
    "OSMnx's table of edges": (
        {
            "edges.csv": "u,v,key,osmid,highway,oneway,reversed,length,travel_time\n"
            "1,2,0,7,tertiary,False,False,900,90\n2,1,0,7,tertiary,False,True,900,90\n"
            "1,2,1,8,track,True,False,100,10\n"
        },
        [600, 0, 0],
        bpr(1.5, 900, 600),
        "from seconds",
    ),
    "u is a speed beside start and end": (
        {"links.csv": "start,end,u,time,capacity\n1,2,2,3,900\n2,1,1,7,900"},
        [600, 0],
        bpr(3, 900, 600),
        "not used: 'u'",
    ),
    "ends called origin and dest": (
        {
            "links.csv": "origin,dest,fft,capacity\n1,2,3,900",
            "demand.csv": "init_node,term_node,demand\n1,2,600",
        },
        [600],
        bpr(3, 900, 600),
        "column fft",
    ),
    "the corner says that rows are destinations": (
        {
            "links.csv": "from,to,time,capacity\n1,2,3,900\n2,1,7,900",
            "demand.csv": "to/from,1,2\n1,,\n2,600,",
        },
        [600, 0],
        bpr(3, 900, 600),
        "destinations (rows)",
    ),
    "Excel in another language": (
        {"links.csv": "from;to;time;capacity;two_way\n2;1;2,5;900;VRAI\n1;2;9;900;FAUX"},
        [0, 600, 0],
        bpr(2.5, 900, 600),
        "Two-way: 1 row",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_case(case, folder_of, cli_json, tmp_path):
    files, flows, total, words = CASES[case]
    folder = folder_of({"demand.csv": ONE_WAY} | files)
    result = cli_json("equilibrium", folder, "--flows", tmp_path / "flows.csv")
    assert pd.read_csv(tmp_path / "flows.csv").flow.tolist() == pytest.approx(flows, abs=1e-3)
    assert result["total_cost"] == pytest.approx(total, rel=1e-9)
    assert words in " ".join(result["notes"])
