"""Delay functions that a table names, or that the user chooses."""

import pytest

import routelearn as rl

HEAD = "from,to,free_flow_time,capacity"


def assert_costs(game, *expected):
    for flow in (0.0, 60.0, 250.0):
        assert game.costs([flow] * len(expected)) == pytest.approx([c([flow])[0] for c in expected])


def test_each_link_has_the_function_that_its_row_names(read):
    rows = ["BPR,,,", "Conical,6,,", "Akçelik,,0.4,30", "akcelik,,,", ",,,"]
    links = "".join(f"1,2,5,100,{row}\n" for row in rows)
    game = read(f"{HEAD},vdf,conical_alpha,akcelik_j,akcelik_period\n{links}", delay="conical")
    akcelik = rl.akcelik(5, 100, 0.4, 30), rl.akcelik(5, 100, 0.1, 60)
    assert_costs(game, rl.bpr(5, 100), rl.conical(5, 100, 6), *akcelik, rl.conical(5, 100, 4))
    assert "Akçelik's costs on 2 links" in game.summary()


@pytest.mark.parametrize(
    ("columns", "values", "alpha"),
    [("b,power", "0.15,5", 5), ("alpha,beta", "6,1.1", 6), ("alpha,beta", "6,", 6)],
)
def test_the_conical_alpha_is_found_among_the_columns_of_bpr(read, columns, values, alpha):
    game = read(f"{HEAD},{columns}\n1,2,5,100,{values}\n", delay="conical")
    assert_costs(game, rl.conical(5, 100, alpha))


def test_constant_and_blocked_links_stay_so(read):
    game = read(f"{HEAD},b\n1,2,5,inf,\n1,2,6,9,0\n1,2,7,0,\n1,2,8,9,\n", delay="akcelik")
    assert game.costs.rises.tolist() == [False, False, False, True]
    assert game.network.blocked.tolist() == [False, False, True, False]


def test_akcelik_s_hour_is_in_the_unit_of_the_times(read):
    game = read(f"{HEAD}\n1,2,5,100\n", delay="akcelik", time_unit="second")
    assert_costs(game, rl.akcelik(5, 100, period=3600))


def test_numbered_functions_are_named_as_not_used(read):
    game = read(f"{HEAD},vdf\n1,2,5,100,3\n")
    assert_costs(game, rl.bpr(5, 100))
    assert "not used: 'vdf'" in game.summary().replace('"', "'")


@pytest.mark.parametrize(
    ("links", "delay", "message"),
    [
        (f"{HEAD},vdf\n1,2,5,100,inrets\n", None, "line 2: .inrets. is no delay function"),
        (f"{HEAD}\n1,2,5,100\n", "cubic", "--delay: .cubic. is no delay function"),
        (f"{HEAD},vdf\n1,2,5,100,bpr\n", "conical", "--delay has no effect"),
        ("from,to,constant,slope\n1,2,5,1\n", "conical", "--delay has no effect"),
        (f"{HEAD},power\n1,2,5,100,1\n", "conical", "line 2: the conical α is 1"),
        (f"{HEAD},alpha,beta\n1,2,5,100,2,4\n", "conical", "goes with a β of 1.5, not 4"),
    ],
)
def test_what_cannot_be_meant_is_refused(read, links, delay, message):
    with pytest.raises(rl.InputError, match=message):
        read(links, delay=delay)
