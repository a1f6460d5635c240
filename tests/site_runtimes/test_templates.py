"""The files that are filled in for each launch."""

import json
import subprocess
import tomllib
from pathlib import Path

import pytest

from executors.test_runtime_script import arguments
from hpcc_study.config.runtime import load_runtime
from hpcc_study.config.runtime_keys import Mount
from hpcc_study.errors import InputError
from hpcc_study.provision.images import Image
from hpcc_study.resources import SLURM_SCRIPTS
from outside_slurm import toml

AWKWARD = "a \"b\" \\c & $(touch made) `d` 'e' {tmp} é\t\x01\x7f\n%s"
BASE = {"command": ["tool", "{files}", "{program}"]}


def load(folder, **keys):
    templates = "".join(f'"{name}" = {json.dumps(text)}\n' for name, text in keys.pop("templates").items())
    (file := folder / "mine.toml").write_text(f"{toml(BASE | keys)}[templates]\n{templates}")
    return load_runtime(str(file))


def read_shell(text):
    said = subprocess.check_output(
        ["bash", "-c", f'{text}; printf "%s\\0" "$image" "${{mounts[@]}}"'], text=True
    )
    image, *mounts = said.split("\0")[:-1]
    return {"image": image, "mounts": mounts}


@pytest.mark.parametrize(
    ("name", "text", "flag", "read"),
    [
        ("a.json", '{"image": "{image}", "mounts": [{mounts}]}', '"{source}"', json.loads),
        ("a.toml", 'image = "{image}"\nmounts = [{mounts}]', '"{source}"', tomllib.loads),
        ("a.sh", "image={image} mounts=({mounts})", "{source}", read_shell),
    ],
)
def test_values_stay_text(tmp_path, name, text, flag, read):
    runtime = load(tmp_path, image="me/app:1", mount_flag=[flag], templates={name: text})
    folder, *_ = arguments(tmp_path, runtime, image=Image(AWKWARD), mounts=[Mount(AWKWARD, "/in")])
    assert read(Path(folder, name).read_text()) == {"image": AWKWARD, "mounts": [AWKWARD, "/", str(tmp_path)]}


def test_a_secret_is_quoted_too(tmp_path):
    (tmp_path / "secrets").write_text(f"TOKEN\0{AWKWARD}\0")
    script = 'source "$0"; secrets_tool=yes HPCC_STUDY_TMP=.; write_template a.json \'t["%secret:TOKEN%"]\''
    subprocess.run(["bash", "-c", script, SLURM_SCRIPTS / "node/templates.sh"], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "a.json").read_text()) == [AWKWARD]


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"templates": {}}, r"needs the table \[templates\]"),
        ({"templates": {"a.sh": "x"}, "command": ["tool", "{program}"]}, "would be ignored"),
        ({"templates": {"a.sh": "x"}, "launcher_flags": ["--x={files}"]}, "Use it in one of them"),
        ({"templates": {"../a.sh": "x"}}, "the file's name"),
        ({"templates": {"a.yaml": "x"}}, "must end in .json, .toml or .sh"),
        ({"templates": {"a.sh": "{workdri}"}}, "not a placeholder here.*workdir"),
        ({"templates": {"a.sh": "{image}"}}, "needs the key 'image'"),
        ({"templates": {"a.sh": "{mounts}"}}, "needs the key 'mount_flag'"),
        ({"templates": {"a.json": '{"cwd": {workdir} }'}}, "inside double quotes"),
        ({"templates": {"a.json": '{"a": {"b": 1}}'}}, "doubled brace"),
        (
            {"templates": {"a.sh": "{rank}"}, "command": ["{program}"], "launcher_flags": ["--x={files}"]},
            "not a placeholder here",
        ),
        ({"templates": {"a.sh": "x"}, "launcher_flags": ["--x"], "gpu_flags.nvidia": ["{cpus}"]}, "cpus"),
    ],
)
def test_a_mistake_is_named(tmp_path, keys, problem):
    with pytest.raises(InputError, match=f"(?s)mine.toml.*{problem}"):
        load(tmp_path, **keys)


def test_shifter_refuses_an_image_that_it_cannot_pull(tmp_path):
    (tmp_path / "mine.sif").touch()
    (tmp_path / "mine.toml").write_text('extend = "shifter"\nimage = "mine.sif"')
    with pytest.raises(InputError, match="takes only a registry's image"):
        load_runtime(str(tmp_path / "mine.toml"))
