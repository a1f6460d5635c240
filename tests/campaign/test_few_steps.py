"""A fabric that lets only some launches be alive on a node at once, as Slingshot does with three steps."""

import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from as_user import hpcc_study
from hpcc_study.model.manifest import Groups
from hpcc_study.study.locked import LockedSettings
from outside_slurm import Study, outside_slurm, stand_in

RUNTIMES = ["base", "a", "b", "c", "control"]

# Every step here is on both nodes, and holds one of three locks for as long as it runs.
THREE_STEPS = """
[[ " $* " != *" --network=no_vni "* && $1 != -V ]] || exec {srun} "$@"
for slot in 1 2 3; do
  exec 9>>"${{0%/*}}/slot-$slot"
  if flock --nonblock 9; then exec {srun} "$@"; fi
done
echo "srun: error: Error configuring interconnect" >&2
exit 1
"""


def blocks_under(locked, runtimes=RUNTIMES):
    additions = locked.additions(runtimes, "control")
    return {offset: " ".join(additions.runtimes_at(offset)) for offset in additions.offsets}


@pytest.mark.parametrize(
    ("together", "blocks"),
    [
        (0, ["base a b c control"]),
        (5, ["base a b c control"]),
        (3, ["base a b", "base c control"]),
        (2, ["base a", "base b", "base c", "base control"]),
    ],
)
def test_each_block_has_the_baseline_and_as_many_others_as_fit(together, blocks):
    assert [*blocks_under(LockedSettings(Path(), groups=Groups(together=together))).values()] == blocks


def test_the_groups_stay_when_a_later_one_has_results_first_and_an_addition_follows_them():
    offsets = {"base": 0, "a": 0, "b": 0, "c": 10_000, "control": 10_000}
    locked = LockedSettings(
        Path(),
        blocks={"cell@10000": 1},
        offsets=dict.fromkeys(["base", "c", "control"], 10_000),
        last_block=10_001,
        groups=Groups(together=3, offsets=offsets),
    )
    assert blocks_under(locked, [*RUNTIMES, "d", "e", "f"]) == {
        0: "base a b",
        10_000: "base c control",
        20_000: "base d e",
        30_000: "base control f",
    }


@pytest.mark.slow
@pytest.mark.parametrize("budget", [None, pytest.param("90s", marks=pytest.mark.long)])
def test_four_runtimes_take_turns_where_a_node_allows_three_steps(tmp_path, budget):
    with outside_slurm(nodes=2) as slurm:
        study = Study(slurm, tmp_path)
        study.runtime("other", '#!/bin/bash\n[[ $1 == --version ]] || exec "$@"\n')
        study.keys |= {"runtimes": ["native", "gate.toml", "other.toml"], "repetitions": 2, "budget": budget}
        study.cells = {
            "benchmarks": ["pingpong"],
            "nodes": 2,
            "ppn": 1,
            "threads": 1,
            "size": 1 << 20,
            "rounds": 3,
        }
        if not budget:  # This is quicker, and covers the check of a study without MPI.
            (tmp_path / "empty.toml").write_text('mpi = false\nprogram = "/bin/true"\nhas_rounds = true\n')
            study.cells |= {"benchmarks": ["empty.toml"], "size": None}
        # These nodes' ranks share a CPU.
        study.site |= {"launcher": "srun", "env.OMPI_MCA_mpi_yield_when_idle": "1"}
        env = stand_in(tmp_path, "srun", THREE_STEPS.format(srun=shutil.which("srun")))
        said = study.run("sweep", *study.files(), "--no-report", env=env).said
        assert "Only 3 launches can be alive" in said and "were added" not in said
        runs, spent = study.table("runs.csv"), (study.manifest()["spending"] or {}).get("spent")
        if budget:  # It must not begin anew for the second group.
            study.run("sweep", *study.files(), "--no-report", env=env)
            assert study.table("runs.csv") == runs

    assert {run["status"] for run in runs} == {"ok"}
    assert {row["run_id"] for row in study.table("rounds.csv")} == {run["run_id"] for run in runs}
    blocks = defaultdict(set)
    for run in runs:
        blocks[run["block"]].add(run["runtime"])
    assert all("native" in names and len(names) <= 3 for names in blocks.values())
    hpcc_study("compare", study.results, cwd=tmp_path)
    summary = study.table("summary.csv")
    assert {row["runtime"] for row in summary} == {"gate", "other", "native-control"}
    assert all(int(row["n"]) >= 2 and "without a partner" not in row["note"] for row in summary)
    if budget:
        spending = study.manifest()["spending"]
        assert spending["spent"] == spent <= 90 and not any(spending["before_additions"].values())
