"""Job scripts are sound bash, in which a site's text stays text."""

import json
import os
import subprocess

import pytest

from hpcc_study.provision.tools import find_tool
from hpcc_study.resources import default_cache
from plan.desk import site, study, sweep

AWKWARD = [
    "two words",
    "it's",
    'say "hi"',
    "$(touch made)",
    "`touch made`",
    "100%j",
    "a\nb",
    "a\\",
    "{{ x }}",
    "#!*",
]

# These stand in for the job and for `module`, and print what the script hands them.
STAND_INS = {
    "BASH_FUNC_module%%": r"""() { printf '%s\0' "$2"; }""",
    "BASH_FUNC_exec%%": r"""() { printf '%s\0' "$PROBE" "$5"; cat <&3; }""",
}


def witnessed(desk):
    """Return the modules, the variable PROBE, the results folder and the scratch folder, as the job gets them."""
    text = desk.scripts()[0].read_text().replace("/not-built", "/bin/sh")
    done = subprocess.run(
        ["bash", "-c", text], cwd=desk.folder, env=os.environ | STAND_INS, capture_output=True, check=True
    )
    assert not list(desk.folder.rglob("made"))
    *words, plan = done.stdout.decode().split("\0")
    return [*words, json.loads(plan)["node_tmp"]]


@pytest.mark.parametrize("launcher", ["mpirun", "srun"])
def test_scripts_pass_bash_and_shellcheck(desk, launcher):
    text = site(
        launcher=launcher, max_time="1h", modules=["mpi/4"], mpi_options=["-x", "A B"], node_tmp="/a b"
    )
    desk.summary(study(sweep(nodes=2), sweep(size=30_000, ppn=[2, 6], threads=2)), text + "[env]\nA = 'b c'")
    assert sorted("--array" in script.read_text() for script in desk.scripts()) == [False, True]
    for script in desk.scripts():
        subprocess.run(["bash", "-n", script], check=True)
    subprocess.run(
        [find_tool("shellcheck", default_cache()).path, "-x", *desk.scripts()], cwd=desk.out, check=True
    )


@pytest.mark.parametrize("text", AWKWARD)
def test_variables_stay_text(desk, text):
    desk.summary(None, site() + f"[env]\nPROBE = {json.dumps(text)}")
    assert witnessed(desk)[0] == text


@pytest.mark.parametrize("text", AWKWARD)
@pytest.mark.parametrize("key", ["modules", "node_tmp"])
def test_modules_and_paths_stay_text_or_are_refused(desk, key, text):
    done = desk.plan(None, site(**{key: f"/{text}"}))
    if "\n" in text or (key == "node_tmp" and set(text) & set('"%\\')):
        assert (done.status, desk.out.exists()) == (2, False)
        assert f"line 7: key '{key}'" in done.err
    else:
        assert f"/{text}" in witnessed(desk)


@pytest.mark.parametrize("text", AWKWARD)
@pytest.mark.parametrize("key", ["partition", "account", "qos", "constraint", "reservation"])
def test_what_slurm_would_misread_is_refused(desk, key, text):
    assert f"key '{key}'" in desk.refusal(None, site(**{key: text}))


def test_a_further_sbatch_option_stays_on_its_line(desk):
    assert "key 'sbatch'" in desk.refusal(None, site(sbatch=["--comment=a\ntouch made"]))
    desk.summary(None, site(sbatch=['--comment="$(touch made)"']))
    assert '\n#SBATCH --comment="$(touch made)"\n' in desk.scripts()[0].read_text()
    witnessed(desk)


@pytest.mark.parametrize("text", AWKWARD)
def test_the_results_folder_stays_text_or_is_refused(desk, text):
    desk.out = desk.folder / text
    done = desk.plan(None, site())
    if set(text) & set('"%\\\n'):
        assert (done.status, desk.out.exists()) == (2, False)
        assert repr(str(desk.out)) in done.err
    else:
        assert str(desk.out) in witnessed(desk)
