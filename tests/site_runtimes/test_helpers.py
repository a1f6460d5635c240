"""The static programs that run inside an image which a plug-in of the launcher has started."""

import subprocess

import pytest

from hpcc_study.provision.guest_shell import GUEST_TOOLS, build_guest_shell
from hpcc_study.resources import ROOT, SLURM_SCRIPTS


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("helpers")
    for name in ("guest", "adjust"):
        subprocess.run(
            ["cc", "-static", "-o", folder / name, ROOT / f"runners/native/timer/{name}.c"], check=True
        )
    return folder


def test_the_images_locale_and_preloads_reach_the_program_and_not_the_shell(built, tmp_path):
    script = 'echo "${LANG-unset} ${LD_PRELOAD-unset}"; export LC_TIME=C; exec "$0" back /usr/bin/env'
    command = [built / "guest", "shell", build_guest_shell(tmp_path), "-c", script, built / "guest"]
    (tmp_path / "startup").write_text("exit 1")
    env = {"LANG": "xx_YY", "LC_TIME": "xx_YY", "LD_PRELOAD": "libm.so.6", "BASH_ENV": f"{tmp_path}/startup"}
    first, *variables = subprocess.check_output(command, env=env, text=True).splitlines()
    assert first == "unset unset"
    assert sorted(line for line in variables if line.startswith("L") or "ASIDE" in line) == [
        "LANG=xx_YY",
        "LC_TIME=C",
        "LD_PRELOAD=libm.so.6",
    ]


def test_a_rank_chooses_its_gpu_in_an_empty_image(built, tmp_path):
    shell = build_guest_shell(tmp_path)
    script = 'source "$0/runtime.sh"; source "$0/gpus.sh"; guest_shell=$1; borrow_tools "${@:2}"; nearest_gpu 1 0 1'
    mounts = [word for folder in (built, shell, SLURM_SCRIPTS) for word in ("--ro-bind", folder, folder)]
    command = ["bwrap", *mounts, built / "guest", "shell", shell, "-c", script, SLURM_SCRIPTS / "node", shell]
    said = subprocess.check_output([*command, *GUEST_TOOLS], input="first 1\nsecond 0\n", text=True)
    assert said == "first\n"


@pytest.mark.parametrize("tool", [["unshare", "--map-root-user"], []], ids=["mapped", "not mapped"])
def test_a_user_who_was_mapped_to_root_gets_their_ids_back(built, tool):
    user = ["unshare", "--map-user=1234", "--map-group=567"]
    command = [*user, *tool, built / "adjust", "own_ids=true", "--", "sh", "-c", "echo $(id -u) $(id -g)"]
    assert subprocess.check_output(command, text=True).strip() == "1234 567"
