import json
import tomllib
from types import SimpleNamespace

import pytest

from hpcc_study.config.load import load_site
from hpcc_study.plan.ignored import ignored_keys
from hpcc_study.resources import HPCC_CONFIGS, SLURM_SCRIPTS
from hpcc_study.study.loading import load_study
from plan.desk import site

DIVIDED = [("divided", ppn, 32 // ppn) for ppn in (2, 4, 8, 16)]
BOTH = DIVIDED + [("oversubscribed", ppn, 16) for ppn in (2, 4, 6, 8)]
PUBLISHED = {
    ("hpl", 25, 200_000): DIVIDED,
    ("stream", 1, 60_000): [("oversubscribed", ppn, 16) for ppn in range(2, 17, 2)],
    ("ptrans", 40, 600_000): BOTH,
    ("randomaccess", 40, 600_000): [("explicit", ppn, 1) for ppn in range(2, 17, 2)],
    ("fft", 40, 600_000): BOTH,
    ("beff", 40, 600_000): BOTH,
}


@pytest.fixture
def das5(desk):
    return json.loads(desk.run("plan", "das5", "--out", "out", "--json").out)


def test_das5_has_exactly_the_published_cells(desk, das5):
    planned = [
        ((cell["benchmark"], cell["nodes"], cell["size"]), (threading, cell["ppn"], cell["threads"]))
        for cell in das5["cells"]
        for threading in (cell["threading"], *cell["also"])
    ]
    assert sorted(planned) == sorted((key, shape) for key, shapes in PUBLISHED.items() for shape in shapes)
    assert (len(das5["cells"]), das5["left_out"]) == (41, [])
    assert {file.read_text().splitlines()[7].split()[0] for file in desk.out.glob("hpcc_configs/hpl*")} == {
        "1000"
    }


@pytest.mark.parametrize("name", sorted(file.stem for file in (HPCC_CONFIGS / "studies").glob("*.toml")))
def test_no_shipped_study_has_a_key_without_effect(name):
    loaded = load_study(name)
    cluster = SimpleNamespace(embedded=True)
    assert list(ignored_keys(loaded, load_site("das5"), cluster)) == []


def test_das5_warns_only_of_the_published_rank_counts(das5):
    assert [text for text in das5["warnings"] if "FFT runs on" not in text] == []


def test_das5_has_the_published_sizes(das5):
    for cell in das5["cells"]:
        expected = {
            "ptrans": "order 300,000",
            "randomaccess": "2^38 words",
            "fft": "2^34 on 128 of 240 ranks" if cell["ppn"] == 6 else "2^35 ",
        }
        assert expected.get(cell["benchmark"], "") in cell["derived"]


def scaled_das5(desk, **shape):
    summary = desk.summary((HPCC_CONFIGS / "studies/das5.toml").read_text(), site(**shape))
    assert sum("scaled to this site" in warning for warning in summary["warnings"]) == 1
    return summary


@pytest.mark.parametrize(
    ("shape", "nodes", "divided", "by_rank"),
    [
        ({"max_nodes": 4}, 4, [2, 4, 8, 16], [*range(2, 17, 2)]),
        ({"cores_per_socket": 64, "memory": "128GiB"}, 25, [2, 8, 32, 128], [2 * n * n for n in range(1, 9)]),
        ({"cores_per_socket": 14, "threads_per_core": 1}, 25, [2, 4, 14, 28], [2, 4, 8, 12, 16, 20, 24, 28]),
        ({"sockets": 1, "cores_per_socket": 2, "memory": "4GiB", "max_nodes": 2}, 2, [1, 2], [1, 2]),
    ],
)
def test_das5_scales_to_the_cluster_at_hand(desk, das5, shape, nodes, divided, by_rank):
    summary = scaled_das5(desk, **shape)

    def of(plan, benchmark, key):
        return [cell[key] for cell in plan["cells"] if cell["benchmark"] == benchmark]

    def share(plan, benchmark):
        return max(of(plan, benchmark, "memory_per_node_bytes")) / plan["node_memory_bytes"]

    assert (set(of(summary, "hpl", "nodes")), of(summary, "hpl", "ppn")) == ({nodes}, divided)
    assert of(summary, "randomaccess", "ppn") == by_rank and summary["left_out"] == []
    assert share(summary, "hpl") == pytest.approx(share(das5, "hpl"), rel=0.15)  # HPL grows by whole blocks.
    for benchmark in ("stream", "ptrans", "randomaccess", "fft"):
        assert 0 < share(summary, benchmark) <= share(das5, benchmark)
        assert len(set(of(summary, benchmark, "size"))) == 1


def test_a_cell_that_the_cluster_can_run_as_published_is_not_scaled(desk):
    cells = scaled_das5(desk, max_nodes=25)["cells"]
    assert {
        (cell["benchmark"], cell["size"]) for cell in cells if cell["benchmark"] in ("hpl", "stream")
    } == {
        ("hpl", 200_000),
        ("stream", 60_000),
    }


@pytest.mark.parametrize("nodes", [25, 40])
def test_hpl_does_not_fit_at_the_size_of_the_others(desk, nodes):
    text = (HPCC_CONFIGS / "studies/das5.toml").read_text().replace("200_000", "600_000")
    message = desk.refusal(
        text.replace("nodes = 25", f"nodes = {nodes}"), (SLURM_SCRIPTS / "sites/das5.toml").read_text()
    )
    assert "hpl at size 600000" in message
    assert 0.75 < 8 * int(message.split("fits is ")[1].rstrip(".\n")) ** 2 / (nodes * 64 << 30) < 1


@pytest.mark.parametrize(
    ("sockets", "cores", "smt", "memory", "nodes"),
    [
        (1, 1, 1, "2GiB", 2),
        (1, 4, 2, "8GiB", 1),
        (2, 7, 1, "32GiB", 3),
        (2, 22, 4, "256GiB", 100),
        (1, 48, 1, "32GiB", 1000),
        (1, 68, 4, "96GiB", 16),
        (2, 128, 2, "256GiB", 8),
        (2, 96, 2, "1.5TiB", 8),
        (8, 28, 2, "6TiB", 2),
    ],
)
def test_standard_sizes_itself(desk, sockets, cores, smt, memory, nodes):
    shape = site(
        sockets=sockets, cores_per_socket=cores, threads_per_core=smt, memory=memory, max_nodes=nodes
    )
    summary = desk.summary((HPCC_CONFIGS / "studies/standard.toml").read_text(), shape)
    cells = summary["cells"]
    for benchmark in ("hpl", "stream", "ptrans", "randomaccess", "fft", "beff"):
        own = [cell for cell in cells if cell["benchmark"] == benchmark]
        assert {cell["ppn"] for cell in own} >= {sockets * cores}, benchmark
    assert {cell["nodes"] for cell in cells} == {count for count in (1, 2, 4, 8) if count <= nodes}
    assert max(cell["memory_per_node_bytes"] for cell in cells) <= summary["node_memory_bytes"] / 2
    assert all("one rank" in entry["reason"] for entry in summary["left_out"])
    assert {cell["rounds"] for cell in cells} == {"auto"}
    warnings = [w for w in summary["warnings"] if "power of two" not in w and "fills less" not in w]
    # The budget is enough for ordinary nodes. For the largest, `plan` says what would be.
    assert [w.startswith("The pilot alone may need") for w in warnings] == [True] * ("TiB" in memory)


WHOLE = {"launch", "kafka"}  # One measures its own start, and the roles of the other wait for each other.


@pytest.mark.parametrize(
    "name",
    [
        "applications",
        "encryption",
        "isolation",
        "kafka",
        "launch",
        "networks",
        "runtimes",
        "secure",
        "system",
    ],
)
def test_a_shipped_study_takes_turns_within_a_budget_that_pays_for_its_pilot(desk, name):
    summary = desk.summary((HPCC_CONFIGS / f"studies/{name}.toml").read_text())
    assert [w for w in summary["warnings"] if "fit in cache" not in w and "link_rate" not in w] == []
    for cell in summary["cells"]:
        assert (cell["rounds"] == "auto" or cell["slices"]) == (cell["benchmark"] not in WHOLE), cell


def test_only_das5_has_no_budget():
    studies = (HPCC_CONFIGS / "studies").glob("*.toml")
    assert [file.stem for file in studies if "budget" not in tomllib.loads(file.read_text())] == ["das5"]
