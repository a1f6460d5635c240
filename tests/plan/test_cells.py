"""Which cells a study gives, in which order they run, and with which decks."""

from collections import Counter

import pytest

from plan.desk import site, study, sweep

BOTH = ["divided", "oversubscribed"]
THREE = ["native", "apptainer-bind", "apptainer-hybrid"]


def orders(desk, text):
    desk.summary(text)
    found = {}
    for row in desk.rows():
        found.setdefault((row["size"], row["block"]), []).append(row["runtime"])
    return found


def test_threads_follow_from_the_threading(desk):
    summary = desk.summary(study(sweep(ppn=[1, 2, 4, 6], threading=BOTH)))
    assert [(c["ppn"], c["threads"], c["threading"], c["also"]) for c in summary["cells"]] == [
        (2, 16, "divided", ["oversubscribed"]),
        (4, 8, "divided", []),
        (4, 16, "oversubscribed", []),
        (6, 16, "oversubscribed", []),
    ]
    assert {entry["cell"]: entry["reason"] for entry in summary["left_out"]} == {
        "hpl-n1-p1-divided": "it needs at least one rank for each of the 2 sockets",
        "hpl-n1-p1-oversubscribed": "it needs at least one rank for each of the 2 sockets",
        "hpl-n1-p6-divided": "6 ranks do not divide a node's 32 hardware threads",
    }


def test_identical_cells_run_once(desk):
    desk.summary(study(sweep(benchmarks=["hpl", "hpl"], threading=BOTH), sweep(threads=16), sweep(nb=192)))
    assert [row["also"] for row in desk.rows()] == ["oversubscribed;explicit"] * 4


def test_one_cell_cannot_have_two_decks(desk):
    assert "line 13: key 'sweep.nb'" in desk.refusal(study(sweep(), sweep(nb=64)))


def test_what_measures_nothing_is_left_out_and_shown(desk):
    done = desk.plan(study(sweep(benchmarks=["beff"], ppn=[1, 2], threads=1)))
    assert "Left out: beff-n1-p1-t1-s2000: b_eff measures nothing on one rank" in done.out
    assert "1 cell, 2 runtimes, 4 launches" in done.out


def test_a_study_with_nothing_left_is_refused(desk):
    assert "6 ranks do not divide" in desk.refusal(study(sweep(ppn=6)))


def test_uneven_sockets_are_pointed_out(desk):
    (warning,) = desk.summary(study(sweep(ppn=3, threading="oversubscribed")))["warnings"]
    assert "3 ranks a node cannot be spread evenly" in warning


def test_every_block_has_every_runtime_and_every_order_is_as_likely(desk):
    counts = Counter(map(tuple, orders(desk, study(runtimes=THREE, repetitions=600)).values()))
    assert {tuple(sorted(order)) for order in counts} == {tuple(sorted(THREE))}
    assert len(counts) == 6
    assert sum((count - 100) ** 2 / 100 for count in counts.values()) < 20.5  # chi-squared, p = 0.001


def test_the_order_depends_on_the_seed_alone(desk):
    first = orders(desk, study(runtimes=THREE, repetitions=8, seed=1))
    grown = orders(desk, study(sweep(size=[3000, 2000]), runtimes=THREE, repetitions=12, seed=1))
    assert first.items() < grown.items()
    assert orders(desk, study(runtimes=THREE, repetitions=8, seed=2)) != first
    assert [block for _, block in grown][:4] == ["1", "1", "2", "2"]


def test_control_and_precision(desk):
    summary = desk.summary(study(control=True, precision="2%"))
    assert (summary["runtimes"], summary["launches"]) == (["native", "native-control", "apptainer-bind"], 30)


@pytest.mark.parametrize(
    ("nodes", "ppn", "grid"),
    [(1, 1, "1 1"), (1, 7, "1 7"), (3, 4, "3 4"), (25, 16, "20 20"), (40, 6, "15 16")],
)
def test_the_grid_takes_all_ranks_and_is_as_square_as_possible(desk, nodes, ppn, grid):
    desk.summary(study(sweep(nodes=nodes, ppn=ppn, threads=1)))
    assert f"{desk.deck()[11]} {desk.deck()[12]}" == grid
    assert {f"{row['p']} {row['q']}" for row in desk.rows()} == {grid}


def own_deck(desk, changes, length=31):
    lines = ["Mine", "for a test", "HPL.out", "6", "2", "3000 4000", "1", "96", "1", "1", "9", "9", "8.0"]
    lines += ["1", "0", "1", "2", "1", "3", "1", "2", "1", "4", "1", "0", "1", "32", "1", "1", "0", "16"]
    desk.write("HPL.dat", "".join(f"{changes.get(n, line)}\n" for n, line in enumerate(lines[:length], 1)))


def test_a_users_deck_gives_all_but_the_grid(desk):
    own_deck(desk, {})
    summary = desk.summary(study(sweep(size=None, ppn=8, deck="HPL.dat")))
    assert [cell["size"] for cell in summary["cells"]] == [3000, 4000]
    deck = desk.deck("*s4000*")
    assert [deck[n] for n in (5, 6, 8, 9, 11, 12, 13, 23, 31)] == [
        "1",
        "4000",
        "96",
        "1",
        "2",
        "4",
        "8.0",
        "4",
        "16",
    ]
    assert len(deck) == 36  # completed with the PTRANS lines


def test_size_and_nb_override_a_deck(desk):
    own_deck(desk, {})
    desk.summary(study(sweep(size=5000, nb=64, deck="HPL.dat")))
    assert [desk.deck()[n] for n in (6, 8, 23)] == ["5000", "64", "4"]


def test_what_a_deck_has_too_much_is_said_once(desk):
    own_deck(desk, {7: "2", 8: "96 128"})
    done = desk.plan(study(sweep(deck="HPL.dat"), sweep(ppn=4, deck="HPL.dat")))
    assert done.err.count("only the first (96)") == 1


@pytest.mark.parametrize(
    ("changes", "length", "expected"),
    [
        ({5: "4", 6: "3000"}, 31, "HPL.dat, line 6: line 5 announces 4"),
        ({}, 20, "HPL.dat, line 21: missing"),
        ({6: "3000 900000"}, 31, "largest size that fits"),
    ],
)
def test_a_bad_deck(desk, changes, length, expected):
    own_deck(desk, changes, length)
    message = desk.refusal(study(sweep(size=None, deck="HPL.dat")))
    assert "study.toml, line 7: key 'sweep.deck'" in message
    assert expected in message


def test_the_cost_is_that_of_the_scripts(desk):
    summary = desk.summary(study(sweep(nodes=[1, 3], size=30_000), repetitions=9), site(max_time="2h"))
    jobs = minutes = 0
    for script in desk.scripts():
        lines = script.read_text().splitlines()
        asked = dict(line[10:].split("=") for line in lines if line.startswith("#SBATCH") and "=" in line)
        tasks = int(asked.get("array", "0-0")[2:]) + 1
        jobs, minutes = jobs + tasks, minutes + tasks * int(asked["nodes"]) * int(asked["time"])
        assert int(asked["time"]) <= 120
    assert summary["jobs"] == jobs > 2
    assert 0 <= summary["node_hours"] - minutes / 60 < 0.01
    assert summary["launches"] == summary["launches_to_run"] == len(desk.rows()) == 36


def test_a_block_that_outlasts_a_job_is_pointed_out(desk):
    (warning,) = desk.summary(study(sweep(size=60_000)), site(max_time="10m"))["warnings"]
    assert "may not fit in the time limit" in warning and "the limit 10." in warning
    assert "raise 'max_time'" in warning


def test_ppn_can_be_given_by_socket_numa_domain_or_core(desk):
    planned = desk.summary(study(sweep(ppn=["Socket", 4, "core"], threading="divided")))
    assert {(cell["ppn"], cell["threads"]) for cell in planned["cells"]} == {(2, 16), (4, 8), (16, 2)}
    planned = desk.summary(study(sweep(ppn="numa")))
    assert planned["cells"][0]["ppn"] == 2 and "each socket counts as one" in planned["warnings"][0]
    assert "socket" in desk.refusal(study(sweep(ppn="sockets")))


def test_a_sweep_can_have_more_blocks_than_the_others(desk):
    sweeps = sweep(nodes=1, size=1000, repetitions=7) + sweep(nodes=[1, 2], size=1000)
    desk.summary(study(sweeps, repetitions=3))
    blocks = {
        row["nodes"]: int(row["block"]) for row in sorted(desk.rows(), key=lambda row: int(row["block"]))
    }
    assert blocks == {"1": 7, "2": 3}
    assert "gives every cell 9 blocks" in desk.refusal(study(sweeps, repetitions=9))
    assert "'precision' chooses" in desk.refusal(study(sweeps, precision="1%"))
