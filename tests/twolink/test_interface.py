import dataclasses
import inspect
import pickle
import re

import pytest

import routelearn as rl
from routelearn import twolink

PUBLIC = [getattr(twolink, name) for name in twolink.__all__]
FUNCTIONS = [
    *filter(inspect.isfunction, PUBLIC),
    twolink.TwoLinkMap.from_game,
    twolink.TwoLinkMap.from_network,
    rl.load_certificate,
    *(getattr(rl.plots, f"{name}_figure") for name in ("bifurcation", "cobweb", "plane", "paper")),
]


def entries(documented):
    heads = re.findall(r"^\*?(\w[\w, ]*?)(?: :.*)?\n    \S", inspect.getdoc(documented), re.M)
    return {name for head in heads for name in head.split(", ")}


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_every_parameter_and_result_is_documented(function):
    assert set(inspect.signature(function).parameters) <= entries(function)
    assert "\nReturns\n" in inspect.getdoc(function)
    assert ">>>" in inspect.getdoc(function)


@pytest.mark.parametrize("kind", list(filter(inspect.isclass, PUBLIC)), ids=lambda k: k.__name__)
def test_every_attribute_is_documented(kind):
    fields = [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    assert set(fields) <= entries(kind)
    members = {name: member for name, member in vars(kind).items() if not name.startswith("_")}
    assert [name for name in members.keys() - fields if not inspect.getdoc(members[name])] == []


def test_results_show_in_a_few_lines():
    f = twolink.TwoLinkMap("shannon", 40, 0.61, memory_loss=0.1)
    found, theorem = twolink.describe(f), twolink.verify(twolink.prove("shannon", 20, 0.61))
    results = [f, f.costs, found, found.attractors, found.two_cycles, twolink.orbit(f, 0.3, 900)]
    results += [theorem, theorem.certificate, theorem.certificate.claims]
    assert max(len(repr(result)) for result in results) < 200
    assert repr(theorem) == "<Theorem: equilibrium-repels, chaos, entropy, for a = 20>"
    assert len(repr(twolink.period_doubling("shannon", 0.61))) < 500


def test_a_map_can_be_sent_to_another_process():
    f = twolink.TwoLinkMap("tsallis:0.5", 6, cost1="x^2", cost2="3*x^2", memory_loss=0.1)
    image = f.step(0.3)
    copy = pickle.loads(pickle.dumps(f))
    assert (copy, hash(copy), copy.step(0.3)) == (f, hash(f), image)
