"""What is refused before anything runs, and what the study `storage` plans."""

import json
import os

import pytest

from as_user import hpcc_study, table
from hpcc_study.config.load import load_site
from hpcc_study.config.runtime import load_runtime
from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_SCRIPT_BYTES
from hpcc_study.secure.script import UsersScript
from outside_slurm import stand_in

SCRIPT = "#!/bin/bash\n# about Ann\n#SBATCH --time=5 # for Ann\n\n#SBATCH -J 'a b'\necho\n#SBATCH --nodes=9\n"


@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")]
)
def test_only_slurms_options_stay_in_the_clear_however_the_script_was_saved(tmp_path, newline, encoding):
    (file := tmp_path / "job.sh").write_text(SCRIPT, encoding=encoding, newline=newline)
    assert UsersScript.read(file) == UsersScript(SCRIPT, ["--time=5", "-J 'a b'"])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("echo\n", "line 1: a job script starts with"),
        ("#!/bin/sh\n#SBATCH --array=1-3\n", "line 2: remove --array: a token can be spent once"),
        ("#!/bin/sh\n#SBATCH -o log\n", "line 2: remove -o"),
        ("#!/bin/sh\n#SBATCH --export=NONE\n", "line 2: remove --export: the job gets no environment"),
        ("#!/bin/sh\n#SBATCH -J 'a\n", "line 2: a quote is not closed"),
        ("#!/bin/sh\n" + "#" * MAX_SCRIPT_BYTES, "has over 256 KiB"),
    ],
    ids=range(6),
)
def test_a_script_that_cannot_work_is_refused(tmp_path, text, said):
    (file := tmp_path / "job.sh").write_text(text)
    with pytest.raises(InputError, match=said):
        UsersScript.read(file)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ('vault = "http://vault:8200"', "no address with TLS"),
        ('nodes_key = "site.toml"', "Add 'vault'"),
        ('vault = "https://vault"\nvault_ca = "absent.pem"', "there is no file"),
        ('launcher = "my launch"', "no full path"),
        ('nodes = "node1"', "no IP address"),
    ],
)
def test_a_wrong_site_is_refused(tmp_path, keys, said):
    (file := tmp_path / "site.toml").write_text(f"[secure]\n{keys}\n")
    with pytest.raises(InputError, match=said):
        load_site(str(file))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--lifetime", "40d"], "at most 32 days"),
        (["--input", "."], "inside the input folder"),
        (["--out", "job.sh"], "exists"),
        (["--no-submit"], "needs a Vault"),
        (["--image", "job.sh"], "is no image"),
        (["--input", "image"], "link image/gone leads nowhere"),
    ],
)
def test_wrong_options_are_refused_and_nothing_is_written(tmp_path, options, said):
    (tmp_path / "job.sh").write_text(SCRIPT)
    (tmp_path / "image").mkdir()
    (tmp_path / "image/gone").symlink_to("nothing")
    told = hpcc_study("secure", "submit", "job.sh", "--image", "image", *options, cwd=tmp_path, expect=2)
    assert said in " ".join(told.split()) and {file.name for file in tmp_path.iterdir()} == {
        "job.sh",
        "image",
    }


def test_plain_text_is_never_fetched_into_the_jobs_folder(tmp_path):
    told = hpcc_study("secure", "fetch", "job", "--to", "job/plain", cwd=tmp_path, expect=2)
    assert "inside the job's folder" in " ".join(told.split())


@pytest.mark.parametrize(
    ("key", "script", "said"),
    [
        ('fixtures = ["own.sh"]', "fixture_up() { echo hi\n", "own.sh, line 2: syntax error"),
        ('network = "own.sh"', "network_up() {\n  fi\n}\n", "own.sh, line 2: syntax error"),
        (
            'fixtures = ["own.sh"]',
            "\nfixture_setup() { :; }\n",
            "own.sh, line 2: nothing calls fixture_setup",
        ),
        ('fixtures = ["own.sh"]', "set_up() { :; }\n", "own.sh defines no function of a fixture"),
    ],
)
def test_a_script_that_would_do_nothing_is_refused(tmp_path, key, script, said):
    (tmp_path / "own.sh").write_text(script)
    (file := tmp_path / "own.toml").write_text(f"{key}\n")
    with pytest.raises(InputError, match=said):
        load_runtime(str(file))


@pytest.mark.parametrize(
    ("programs", "benchmarks"),
    [
        ([], {"fio-large", "fio-shared", "fio-empty", "fio-small", "find"}),
        (["ior"], {"ior-easy", "ior-hard", "fio-empty", "fio-small", "find"}),
    ],
)
def test_storage_takes_the_sites_programs_and_no_shared_file_between_nodes(tmp_path, programs, benchmarks):
    env = dict(os.environ)
    for name in programs:
        env |= stand_in(tmp_path, name, "exit 1")
    hpcc_study("plan", "storage", cwd=tmp_path, env=env)
    assert {row["benchmark"] for row in table(tmp_path / "results/storage/plan.csv")} == benchmarks
    (left_out,) = json.loads((tmp_path / "results/storage/manifest.json").read_text())["left_out"]
    assert (
        "-n2-" in left_out["cell"] and "writes to one file from several nodes are lost" in left_out["reason"]
    )
