import pytest

import routelearn as rl

CLEAN = "group,day,traveller,route,cost_A,cost_B\n1,1,1,A,3,4.5\n1,2,1,B,5,4\n1,3,1,B,5,4\n"


def read(tmp_path, text, **options):
    (tmp_path / "choices.csv").write_text(text, encoding="utf-8")
    return rl.read_choices(tmp_path / "choices.csv", **options)


def test_a_file_as_a_laboratory_saves_it_reads_like_a_clean_one(tmp_path):
    saved = "Pilot\n\nRound;Nr;Choice;Cost A;COST-B\n1;1;a;3;4,5\n\n2;1;b;5;4\n3;1;B;5;4\n"
    assert read(tmp_path, saved, columns={"traveller": "Nr"}).equals(read(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "1,4,1,C,1,1\n", "line 5.*route .C. has no column"),
        (CLEAN + "1,2,1,A,1,1\n", "line 5.*duplicate.*line 3"),
        (CLEAN + "1,4,1,A,,1\n", "line 5.*cost_A"),
        (CLEAN + "1,4,1,A,inf,1\n", "line 5.*infinite"),
        (CLEAN.replace("cost_B", "other"), "at least two"),
        (CLEAN.replace("cost_B", "Cost a"), "one column of costs for each"),
        (CLEAN.split("1,2,1")[0], "too few days"),
    ],
)
def test_bad_rows_are_named(tmp_path, text, cause):
    with pytest.raises(rl.InputError, match=cause):
        read(tmp_path, text)


def test_network_options_need_a_network(tmp_path, cli):
    read(tmp_path, CLEAN)
    assert "no learning" in cli("fit-choices", tmp_path / "choices.csv").stdout
    refused = cli("fit-choices", tmp_path / "choices.csv", "--demand-scale", 2, status=2)
    assert "--network" in refused.stderr
