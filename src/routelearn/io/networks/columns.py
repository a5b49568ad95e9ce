"""The columns of a table of links, under the names that people and tools give them."""

from routelearn.io.tables.link_rows import ENDS, LINK_ID
from routelearn.io.tables.roles import Layout, Roles

DEFINITE_TIMES = (
    "vdf_fftt|vdf_fftt1",
    "free_flow_time|free_flow_travel_time|ff_time|fftt|fft|ftime|t0",
)
TIME = Roles("free_flow_time", *DEFINITE_TIMES, "time|travel_time")
LENGTH = Roles("length", "length", "distance", "vdf_length")
SPEED = Roles("speed", "free_speed|free_flow_speed", "speed", "speed_limit", "vdf_free_speed")
CAPACITY = Roles("capacity", "capacity|cap")
TOLL = Roles("toll", "toll", "vdf_toll")

_B, _POWER = "vdf_alpha|vdf_alpha1|bpr_alpha", "vdf_beta|vdf_beta1|bpr_beta"
_ANY_BPR = f"{_B}|alpha|b {_POWER}|power|beta"
# Beside a, the column b is the power.
BPR = Roles("b power", f"{_B} {_POWER}", "b|alpha power|beta, a b", _ANY_BPR, alone=_ANY_BPR)
DELAY_PARAMETERS = (
    Roles("delay_function", "delay_function|volume_delay_function", "vdf|vdf_type|vdf_function"),
    BPR,
    Roles("conical_alpha"),
    Roles("akcelik_j"),
    Roles("akcelik_period"),
)
"""The columns of every function of time and capacity; `delays` turns them into costs."""

LINK_PROPERTIES = (
    Roles("directed", "directed|one_way"),
    Roles("two_way", "two_way|bidirectional"),
    Roles("direction", "direction", "dir"),
    Roles("dir_flag"),
    TIME,
    LENGTH,
    SPEED,
    Roles("free_speed_raw"),
    CAPACITY,
    Roles("capacity_per_lane", "capacity_per_lane|lane_capacity"),
    Roles("link_capacity", "vdf_cap|vdf_cap1", "link_capacity"),
    Roles("peak_load_factor", "vdf_plf"),
    Roles("lanes", "lanes|number_of_lanes|num_lanes"),
    *DELAY_PARAMETERS,
    Roles("slope"),
    Roles("constant", "constant|intercept"),
    TOLL,
    Roles("facility_type", "facility_type", "link_type_name"),
    Roles("allowed_uses", "allowed_uses|allowed_use", "modes"),
)

LINKS = Layout(
    "links",
    [ENDS, LINK_ID, *LINK_PROPERTIES],
    needs=["from_node to_node"],
    sheet="links?|edges?|net(work)?",
    other_sheets="demand|trips?|od|turns?|changes?|counts?|tolls?|flows?",
)
