"""What a study and a runtime give to the launcher reaches a real one, and through it the ranks."""

import shlex

from as_user import hpcc_study, table
from outside_slurm import toml

AWKWARD = 'it\'s "a" $(touch made) `touch made` 100%j {{x}} #!*'


def test_launcher_flags_reach_the_launcher(tmp_path):
    (tool := tmp_path / "tool.sh").write_text(
        '#!/bin/sh\nprintf "%s\\n" "$OF_RUNTIME" "$OF_SITE" >seen\nexec "$@"\n'
    )
    tool.chmod(0o755)
    flags = ["-x", "OF_RUNTIME=a#b {workdir} {mount_list}"]
    (tmp_path / "flagged.toml").write_text(
        toml({"command": [str(tool), "{program}"], "launcher_flags": flags})
    )
    (tmp_path / "site.toml").write_text(
        toml({"scheduler": "local", "mpi_options": ["-x", f"OF_SITE={AWKWARD}"]})
    )
    keys = {"runtimes": ["native", "flagged.toml"], "control": False, "repetitions": 1}
    (tmp_path / "study.toml").write_text(
        f"{toml(keys)}[[sweep]]\n{toml({'benchmarks': ['launch'], 'ppn': 1})}"
    )
    hpcc_study(
        "sweep",
        "study.toml",
        "--site",
        "site.toml",
        "--out",
        "out",
        "--no-report",
        "--no-check",
        cwd=tmp_path,
    )

    out = tmp_path / "out"
    assert [row["status"] for row in table(out / "runs.csv")] == ["ok", "ok"]
    (folder,) = out.glob("runs/*-flagged")
    of_runtime, of_site = (folder / "seen").read_text().splitlines()
    start, workdir, mounts = shlex.split(of_runtime)
    assert (start, workdir, of_site) == ("a#b", str(folder), AWKWARD)
    assert f"{out}:{out}" in mounts.split(",")
    assert "OF_RUNTIME" not in next(out.glob("runs/*-native/launch.txt")).read_text()
    assert not list(tmp_path.rglob("made"))
