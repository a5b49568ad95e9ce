"""The public networks that `fetch` knows, and what their files do not say about them."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from routelearn.io.parts import LONGITUDE_LATITUDE
from routelearn.numerics.arrays import Floats

SOURCE = (
    "https://raw.githubusercontent.com/bstabler/TransportationNetworks/"
    "d1639b4ef218c17928ba573e806ddf8ba5e7ae6d"
)
TERMS = (
    "The data are for academic research only. Cite: Transportation Networks for Research Core "
    "Team, Transportation Networks for Research, "
    "https://github.com/bstabler/TransportationNetworks."
)


@dataclass(frozen=True)
class PublicNetwork:
    """A folder of the collection: its files' SHA-256 checksums, and its conventions.

    `links_checksum` recognises a copy of the net file, if any of the conventions is unusual.
    So does `outline`: its number of links, and the ends, length and time of the last one.
    """

    name: str
    files: Mapping[str, str] = field(default_factory=dict)
    links_checksum: str | None = None
    outline: tuple[float, ...] | None = None
    toll_weight: float = 0.0
    distance_weight: float = 0.0
    cost_unit: str = "minute"
    crs: str | None = None

    def notes(self) -> list[str]:
        """What a user should know was taken from the catalogue."""
        facts = []
        if self.toll_weight or self.distance_weight:
            facts.append(
                f"published weights are {self.toll_weight:g} for tolls and "
                f"{self.distance_weight:g} for length"
            )
        if self.cost_unit != "minute":
            facts.append(f"times are in {self.cost_unit}s")
        return [f"Recognised as {self.name}, whose {fact}." for fact in facts]


CATALOGUE = (
    PublicNetwork(
        "Anaheim",
        {
            "Anaheim_flow.tntp": "eecd21c2a908b6a1c6729045ea260e96df1de026f05281d341fc281f2552cebe",
            "Anaheim_net.tntp": "99933b415e9500b13907829c37a43cfa9141714fad5af279081e28e5f9356f9a",
            "Anaheim_trips.tntp": (
                "906893854cd0db4479c0b5f07678ce5616fa8e42e2b997f918c378309c66a94e"
            ),
            "anaheim_nodes.geojson": (
                "09467725693e40b1aad64dbb27520c78967271cf0000bce01eb607b0dda63161"
            ),
        },
    ),
    PublicNetwork(
        "Barcelona",
        {
            "Barcelona_flow.tntp": (
                "cee8df9f7930e52d5779aa6d3c14b25bcede54582c827971b5b5b3fe2f6aa345"
            ),
            "Barcelona_net.tntp": (
                "74ea13010beca70c641417c38bc900d6d7a2a600f23f18f76e417f7090c69bbd"
            ),
            "Barcelona_trips.tntp": (
                "de485bcc423ff66c8e6601ae718255614d19099c0d0536ffcdb62972e1fcbbe1"
            ),
        },
    ),
    PublicNetwork(
        "Berlin-Center",
        {
            "berlin-center_net.tntp": (
                "324801e4d49485cfaa3641ed54250bf1764c925e7324bf2685ecef191a1badfd"
            ),
            "berlin-center_node.tntp": (
                "a838375c7cf8c45c2b446c109bc3cb0814a9743c7a55b45937619ad73cd750dd"
            ),
            "berlin-center_trips.tntp": (
                "f44ea3dbf376075ced1b666c7e3ec88ca3cd3edcf9ec155384f332579d2398e1"
            ),
        },
    ),
    PublicNetwork(
        "Berlin-Friedrichshain",
        {
            "friedrichshain-center_net.tntp": (
                "dd195025dbaff8ef749201fa128f797fbe6ac833a75b9225018d2402961f175f"
            ),
            "friedrichshain-center_node.tntp": (
                "a16290623325c5a2ece08322273e2ff32f2ef22aa5b066625784ab770efe52e1"
            ),
            "friedrichshain-center_trips.tntp": (
                "015fabbe78cd274a698e478b56ce72e1b7cfd48b0dab8e248ca8e529b4220474"
            ),
        },
    ),
    PublicNetwork(
        "Braess-Example",
        {
            "Braess_net.tntp": "4cec6e3cd603604347c4ed3deb0de815e62241147d40932e0e962fbd26d83d01",
            "Braess_trips.tntp": "4723c01fa0ffbef3d427ba16519cabe74ece85fca67f2aa3e70446053f625423",
        },
    ),
    PublicNetwork(
        "Chicago-Sketch",
        {
            "ChicagoSketch_flow.tntp": (
                "068ee541d0e4d06e1e829bebc629ecf18c0f1eaf3b8239aff82de7ac3631370b"
            ),
            "ChicagoSketch_net.tntp": (
                "4396bff6101cb5ad3edaf0eb5b9aec051055cb7f0d85be907d24b43f98bf0027"
            ),
            "ChicagoSketch_node.tntp": (
                "21e7f3a0f033ad731ba9e7424607fcddea105c0fb3571410307839d3972393f1"
            ),
            "ChicagoSketch_trips.tntp": (
                "efe68abffc4af09e344cf1e175cfc048c08f4cd8f1f5454f74371b40e8245edc"
            ),
        },
        links_checksum="25602616c00004a6607bddd753a2da8d",
        toll_weight=0.02,
        distance_weight=0.04,
    ),
    PublicNetwork(
        "Eastern-Massachusetts",
        {
            "EMA_net.tntp": "c806a95307029e8f1a4415e5ac24bff392a3fb720e17ac56b960f0c2028c28ae",
            "EMA_trips.tntp": "004570cf4d191ca1cec21aae0ee304720083617475d6cef91856c3ee483037dd",
        },
        links_checksum="b8ba5d4b64f4d89cfe50d63310cf08e6",
        cost_unit="hour",
    ),
    PublicNetwork(
        "SiouxFalls",
        {
            "SiouxFalls_flow.tntp": (
                "5d0b83a22ecc3ce79dabb2b2972162b78c5eda571dcb5b3687429d8397654fee"
            ),
            "SiouxFalls_net.tntp": (
                "ace99b24cec69c273ff0cf3d6d074110177f0cc0ae24b0c7a9f4f4cb5e27635c"
            ),
            "SiouxFalls_node.tntp": (
                "91c0b954dcfc6f6f08f48de1ce9d245261f5188a33aef76acf3ce1fff0809969"
            ),
            "SiouxFalls_trips.tntp": (
                "56f9566857f3f66730fd5c4232258d7ee3ac2931a476526331afd062f4958de7"
            ),
        },
        links_checksum="b05c808681d7f00027ba450b8a2e98a9",
        crs=LONGITUDE_LATITUDE,
    ),
    PublicNetwork(
        "Winnipeg",
        {
            "Winnipeg_flow.tntp": (
                "6656dd38647f00879c31eeda533df8f34007e82cbbec03421457dfde2bae81a5"
            ),
            "Winnipeg_net.tntp": "b7958f3a25f3d80890b2a4d5c534dc0820d1b4c8e8debb8ddbb5f9eb6f0fb593",
            "Winnipeg_trips.tntp": (
                "b5b8b08ca486b6213227401695fd8066db98821696513d512ddc4d9220d7397b"
            ),
        },
    ),
)

# Known by their conventions only: `fetch` has no checksums of their files.
_NOT_FETCHED = (
    PublicNetwork(
        "Chicago-Regional",
        links_checksum="dc02de8da514a931a626d3b6ed30675a",
        toll_weight=0.1,
        distance_weight=0.25,
    ),
    PublicNetwork("Philadelphia", outline=(40_003, 13_389, 3834, 0.18, 0.32), toll_weight=0.055),
)


# By their numbers of zones, nodes and links: the name, and the hours that the trips take.
_ASYMMETRIC = {
    (55, 1609, 3264): ("Terrassa", 5),
    (154, 1057, 2535): ("Winnipeg", 7),
    (245, 4660, 6674): ("Hessen", 21.5),
}


def asymmetric_notes(zones: float, nodes: float, links: int) -> list[str]:
    """The warning for a net file of these sizes, if its published model is not in the file."""
    return [
        f"Recognised as {name}-Asymmetric. It is read as plain BPR over one hour, which is not its "
        f"published model: there the trips take {hours:g} hours, and the links that yield have a "
        "delay function of their own. See --demand-scale and --interactions."
        for sizes, (name, hours) in _ASYMMETRIC.items()
        if sizes == (zones, nodes, links)
    ]


def public_network(name: str) -> PublicNetwork | None:
    """The catalogue's entry of that name, whatever its letter case and hyphens."""

    def bare(text: str) -> str:
        return re.sub(r"[-_ ]", "", text.lower())

    return next((entry for entry in CATALOGUE if bare(entry.name) == bare(name)), None)


def links_checksum(tails: Sequence[int], heads: Sequence[int], length: Floats, time: Floats) -> str:
    """A checksum of values, not bytes: it survives another layout and changed capacities."""
    digest = hashlib.sha256(repr((list(tails), list(heads))).encode())
    digest.update(length.astype("<f8").tobytes() + time.astype("<f8").tobytes())
    return digest.hexdigest()[:32]


def recognise(
    tails: Sequence[int], heads: Sequence[int], length: Floats, time: Floats
) -> PublicNetwork:
    """The entry with these links, or else one with TNTP's usual conventions."""
    checksum = links_checksum(tails, heads, length, time)
    outline = (len(tails), tails[-1], heads[-1], length[-1], time[-1])
    for entry in (*CATALOGUE, *_NOT_FETCHED):
        if entry.links_checksum == checksum or entry.outline == outline:
            return entry
    return PublicNetwork("unknown")
