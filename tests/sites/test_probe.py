"""What only a job can find out, and the bundle for when it fails."""

import pytest

from sites.cluster import site_cluster
from sites.user import User

pytestmark = [pytest.mark.slow, pytest.mark.long]


def test_plan_follows_the_shape_that_the_probe_found(home):
    with site_cluster(home, "cpus-as-sockets") as site:
        user = User(site, "shape")
        user.write(ppn="socket", threads=None, threading="divided")
        assert [(cell["ppn"], cell["threads"]) for cell in user.plan()["cells"]] == [(2, 1)]
        said = user.run("doctor", "--probe")
        assert "not how Slurm describes them" in said and "not tried" not in said
        assert [(cell["ppn"], cell["threads"]) for cell in user.plan()["cells"]] == [(1, 2)]
        assert len(user.jobs()) == 1


def test_srun_is_used_where_mpirun_starts_nothing(home):
    with site_cluster(home) as site:
        mpirun = '#!/bin/sh\n[ "$1" = --version ] && exec /usr/bin/mpirun.openmpi "$1"\necho Use srun.'
        site.shell('cd /opt/apps/openmpi/bin && rm mpirun && echo "$1" >mpirun && chmod +x mpirun', mpirun)
        user = User(site, "launcher")
        user.write(ppn=2)
        assert "so srun is tried" in user.run("sweep", "--no-report")
        user.assert_all_ok()


def test_a_planted_secret_is_not_in_the_bundle(home):
    secrets = [f"planted-{place}-8f3a1c" for place in ("site", "shell", "comment", "runtime", "mail", "url")]
    in_site, in_shell, in_comment, in_runtime, in_mail, in_url = secrets
    with site_cluster(home, "qos-limits") as site:
        user = User(site, "bundle")
        user.runtime("talkative", "env; echo It broke.; exit 3", f'tool_env.LICENCE = "{in_runtime}"')
        keys = {"env.PROJECT": in_site, "sbatch": [f"--mail-user={in_mail}"]}
        user.write(keys, {"runtimes": ["native", "talkative.toml"]})
        shell = f"export UNASSUMING={in_shell} ftp_proxy=ftp://me:{in_url}@localhost"
        with (user.folder / "site.toml").open("a") as file:
            file.write(f"# {in_comment}\n")
        command = "hpcc-study doctor study.toml --site site.toml --probe --bundle"
        site.user(f"cd {user.name} && {shell} && {command}", status=1)

    logs = "".join(file.read_text() for file in user.folder.glob("results/.probe/checks/*/output.log"))
    assert all(secret in logs for secret in (in_site, in_shell, in_runtime, in_url))
    bundle = (user.folder / "hpcc-study-bundle.txt").read_text()
    assert "planted" not in bundle and "8f3a1c" not in bundle
    for needed in (
        "slurm-wlm 24.11",
        "Open MPI",
        "00:10:00",
        "#SBATCH --exclusive",
        "log of job",
        "It broke.",
        "input=yes output=yes",
    ):
        assert needed in bundle
