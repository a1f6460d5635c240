from hpcc_study.collect.rounds import last_round, split_rounds


def test_a_round_may_end_inside_a_line():
    output = "hpcc-study: round 1\nonehpcc-study: round 2\ntwo\nhpcc-study: round 3\nthree"
    assert split_rounds([output]) == ["one", "two\n", "three"]
    assert last_round(output) == (3, "three")
    assert last_round("no round") == (0, "no round")
