"""A study's secrets reach its program through a real Slurm, and nothing that is meant to be shared."""

import gzip
import json
import os
import shutil
import stat
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import tomli_w

from as_user import hpcc_study
from hpcc_study.config.load import load_site
from hpcc_study.provision.programs import build_timer
from hpcc_study.provision.toolchain import find_toolchain
from hpcc_study.resources import default_cache
from hpcc_study.store.files import write_text
from hpcc_study.store.folder import Results
from hpcc_study.store.secret_values import keep_values, mask_logs, values_file
from made_up_secrets import FORMS, LOOK_ALIKES, SIGN, made_up
from outside_slurm import Study, outside_slurm

pytestmark = pytest.mark.slow

# It prints all that it was given, as a careless program would. The copy in `seen` is outside the results.
PROGRAM = """#!/bin/bash
given() { printf '%s\\n' "$@" "$API_TOKEN" "$https_proxy" "$DB_PASSWORD" "$VARIED_TOKEN" "$OWN" "$(<app.conf)"; }
given "$@" | tee "${0%/*}/seen/${PWD##*/}-$HPCC_STUDY_RANK"
sleep 0.3
"""
# As Docker does, it passes on only the variables that its command line names.
TOOL = """#!/bin/bash
[[ $1 != --version ]] || exit 0
echo "$1 $2 $REGISTRY_PASSWORD" >"${0%/*}/seen/tool"
shift 2
variables=()
for ((; $#; )); do [[ $1 == -e ]] && variables+=("$2") && shift 2 || break; done
env -i PATH="$PATH" "${variables[@]}" "$@"
"""
OF_THE_PROGRAM = [*FORMS, "site", "proxy", "env", "varied", "own", "input", "parameter"]


def files_with_a_secret(folder):
    def content(file):
        return gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()

    return [file for file in folder.rglob("*") if file.is_file() and SIGN.encode() in content(file)]


def write(study, generation):
    def value(name):
        return made_up(name, generation)

    folder = study.folder
    (folder / "seen").mkdir(exist_ok=True)
    for name, text in (("app.sh", PROGRAM), ("tool.sh", TOOL)):
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    words = [word.replace("VALUE", value(form)) for form in FORMS for word in FORMS[form]]
    words += [word for each in LOOK_ALIKES for word in each]
    env = {"DB_PASSWORD": value("env"), "OWN": "%secret:MY_OWN%"}
    files = {
        "app": {
            "program": "./app.sh",
            "mpi": False,
            "has_rounds": True,
            "arguments": [*(w.replace("{", "{{").replace("}", "}}") for w in words), "--token", "{mine}"],
            "parameters": {"mine": value("parameter")},
            "inputs": {"app.conf": f"ranks = {{ranks}}\nsecret = {value('input')}\n"},
        },
        "plain": {"command": ["{program}"], "env": env},
        "boxed": {
            "command": [
                str(folder / "tool.sh"),
                f"--token={value('command')}",
                "{flags}",
                "{env}",
                "{program}",
            ],
            "flags": [f"--api-key={value('flags')}"],
            "env_flag": ["-e", "{name}={value}"],
            "env": env,
            "tool_env": {"REGISTRY_PASSWORD": value("tool_env")},
        },
    }
    for name, keys in files.items():
        (folder / f"{name}.toml").write_text(tomli_w.dumps(keys))
    study.site |= {
        "env.API_TOKEN": value("site"),
        "env.https_proxy": f"http://me:{value('proxy')}@localhost:1",
    }
    study.keys |= {"runtimes": ["plain.toml", "boxed.toml"], "control": False, "repetitions": generation}
    study.keys |= {"description": f"It logs in with --password {value('description')}"}
    study.cells = {"benchmarks": ["app.toml"], "nodes": 2, "ppn": 1, "vary.VARIED_TOKEN": [value("varied")]}
    study.cells["rounds"] = 2
    return {"MY_OWN": value("own")}


def assert_all_arrived(study, block, generation):
    seen = [file.read_text() for file in study.folder.glob(f"seen/app*-b{block}-*")]
    assert len(seen) == 4
    for text in seen:
        assert [name for name in OF_THE_PROGRAM if made_up(name, generation) not in text] == []
        assert "\n".join(word for each in LOOK_ALIKES for word in each) in text
    tool = (study.folder / "seen/tool").read_text()
    assert all(made_up(name, generation) in tool for name in ("command", "flags", "tool_env"))
    assert files_with_a_secret(study.results) == []


@contextmanager
def command_lines():
    """The command lines that this machine's process list shows meanwhile."""
    found, ended = set(), threading.Event()

    def watch():
        while not ended.is_set():
            for file in Path("/proc").glob("[0-9]*/cmdline"):
                with suppress(OSError):
                    found.add(file.read_bytes().decode(errors="replace"))
            time.sleep(0.05)

    (thread := threading.Thread(target=watch)).start()
    try:
        yield found
    finally:
        ended.set()
        thread.join()


def test_secrets_reach_the_program_and_nothing_that_is_shared(tmp_path):
    with outside_slurm(2) as slurm:
        study = Study(slurm, tmp_path)
        env = write(study, 1)
        assert "Set MY_OWN in the environment" in study.sweep(status=2).said
        with command_lines() as lines:
            study.sweep(env=env)
        study.assert_complete(2)
        assert_all_arrived(study, 1, 1)
        stored = next(study.results.glob("runs/*/launch-spec.json")).read_text()
        assert all(json.dumps(word)[1:-1] in stored for each in LOOK_ALIKES for word in each)
        file = values_file(study.results, default_cache())
        assert stat.S_IMODE(file.stat().st_mode) == 0o600

        # Only the user's own two programs show a secret, and the tool only those of its own words.
        ours = [line for line in lines if str(tmp_path) in line]
        assert all(any(name in line for line in ours) for name in ("srun\0", "rank.sh\0", "/timer\0"))
        for line in ours:
            program = Path(line.split("\0")[1]).name
            if program == "tool.sh":
                line = line.replace(made_up("command"), "").replace(made_up("flags"), "")
            is_users = program == "app.sh" or line.split("\0")[2:3] == [str(tmp_path / "tool.sh")]
            assert is_users or SIGN not in line, line

        # Renewed values resume, here by plain sbatch.
        env = write(study, 2)
        for script in study.results.glob("slurm_scripts/*.sh"):
            script.unlink()
        study.run("build", *study.files(), env=env)
        (script,) = study.results.glob("slurm_scripts/*.sh")
        slurm.run("sbatch", "--wait", script, cwd=study.results)
        assert "To run: 0 launches" in study.sweep().said
        study.assert_complete(4)
        assert_all_arrived(study, 2, 2)

        # A copy has no values. Neither a sweep nor a job starts a launch without them.
        copy = shutil.copytree(study.results, tmp_path / "copy")
        text = (copy / "study.toml").read_text()
        (copy / "study.toml").write_text(text.replace("repetitions = 2", "repetitions = 3"))
        said = study.run("sweep", copy / "study.toml", "--out", copy, status=2).said
        assert "SECRET_SITE_API_TOKEN" in said and "MY_OWN" in said
        study.keys["repetitions"] = 3
        study.run("build", *study.files())
        file.unlink()
        script = max(study.results.glob("slurm_scripts/*.sh"), key=os.path.getmtime)
        slurm.run("sbatch", "--wait", "--output=refused.log", script, cwd=study.results, status=1)
        assert "export MY_OWN" in (study.results / "refused.log").read_text()
        assert not [*copy.glob("runs/*-b3-*"), *study.results.glob("runs/*-b3-*")]

        study.run("doctor", "study.toml", "--site", "site.toml", "--bundle")
    bundle = (tmp_path / "hpcc-study-bundle.txt").read_text()
    assert "job script" in bundle and SIGN not in bundle
    hpcc_study("report", study.results)
    assert "--api-key=%secret:" in (study.results / "report/report.html").read_text()
    assert files_with_a_secret(study.results) == files_with_a_secret(copy) == []


def test_a_secret_on_the_command_line_of_run_reaches_a_container(tmp_path):
    def run(generation, *options):
        line = f"API_TOKEN={made_up('run', generation)} printenv API_TOKEN | tee written.txt | tr Z z"
        return hpcc_study(
            "run", "--repetitions", 1, "--no-report", "--name", "a", *options, line, cwd=tmp_path
        )

    assert "3 ok" in run(1)
    logs = [log.read_text() for log in tmp_path.glob("results/*/runs/*/output.log")]
    assert len(logs) == 3 and all(made_up("run").replace("Z", "z") in log for log in logs)
    assert "To run: 0 launches" in run(2)
    assert files_with_a_secret(tmp_path) == []
    values_file(tmp_path / "results/a-study", default_cache()).unlink()


def test_the_log_of_a_killed_job_is_masked_later_even_after_a_renewal(tmp_path):
    site = load_site(None)
    tool = build_timer(site.spec, find_toolchain(site, mpi=False)).with_name("secrets")
    results = Results(tmp_path / "results")
    for generation in (1, 2):
        values = {"TOKEN": made_up("killed", generation), "PIN": "1234"}
        keep_values(results, values_file(results.path, tmp_path / "cache"), values, tool)
    logs = [results / "runs/cut/output.log", results / "logs/7.log"]
    for log in logs:
        write_text(log, f"sent {made_up('killed')} in 0.1234 s\n")
    assert not mask_logs(Results(shutil.copytree(results.path, tmp_path / "copy")), ["cut"])
    assert mask_logs(results, ["cut"])
    assert {log.read_text() for log in logs} == {f"sent {'*' * 18} in 0.1234 s\n"}
