"""The key `files`, and which program each runtime gets."""

from pathlib import Path

import pytest

from hpcc_study.config.runtime import load_runtime
from hpcc_study.errors import InputError
from hpcc_study.provision.input_files import stage_files
from hpcc_study.provision.own_base import base_of, def_with_header, release_of
from hpcc_study.provision.site_programs import Choice, choose_program
from hpcc_study.workloads import input_files
from hpcc_study.workloads.catalog import load_benchmark


@pytest.fixture
def load(tmp_path):
    for name in ("case/data/table", "case/solve", "outside/mesh", "case/output.log"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "case/solve").chmod(0o755)

    def loaded(text, program="sh"):
        (tmp_path / "case/mine.toml").write_text(f"program = '{program}'\n{text}")
        return load_benchmark(str(tmp_path / "case/mine.toml"))

    return loaded


def test_a_path_keeps_its_place_only_below_the_folder(load, tmp_path):
    assert load("files = ['./data/table', '../outside/', 'solve']").files == {
        "data/table": str(tmp_path / "case/data/table"),
        "outside": str(tmp_path / "outside"),
        "solve": str(tmp_path / "case/solve"),
    }
    assert load("[files]\nprogram = 'data'").files == {"program": str(tmp_path / "case/data")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("files = ['absent']", "no readable file"),
        ("files = ['.']", "holds the benchmark file"),
        ("files = ['data', 'data/table']", "overlap"),
        ("files = ['output.log']", "the suite writes"),
        ("files = { '../up' = 'data' }", "no name inside"),
        ("files = [1]", "a list of paths"),
        ("files = 'solve'\noutput = 'sol*'", "the 'output'"),
        ("[programs]\nmine = 'solver -v'", "give only the program"),
        ("[parameters]\nmesh = 1", "never told"),
        ("arguments = ['{mesh}']", "not a placeholder"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, text, message):
    with pytest.raises(InputError, match=f"mine.toml, line [23].*{message}"):
        load(text)


def test_a_loop_of_links_and_too_many_files_are_refused(load, tmp_path, monkeypatch):
    (tmp_path / "outside/loop").symlink_to(".")
    with pytest.raises(InputError, match="a link to a folder that holds it"):
        load("files = '../outside'")
    monkeypatch.setattr(input_files, "MAX_INPUT_FILES", 1)
    with pytest.raises(InputError, match="holds over 1 files"):
        load("files = 'data'")


def test_a_shared_copy_that_was_written_to_is_made_again(tmp_path):
    (big := tmp_path / "big").write_bytes(b"a" * 2_000_000)
    staged = stage_files("mine", {"big": str(big)}, tmp_path / "cache")
    (copy := Path(staged.folder, "given/big")).chmod(0o644)
    copy.write_bytes(b"b" * 2_000_000)
    assert stage_files("mine", {"big": str(big)}, tmp_path / "cache") == staged
    assert copy.read_bytes() == big.read_bytes()


def test_nothing_is_mounted_over_an_images_own_software(load, tmp_path):
    bind, hybrid, env = load_runtime("apptainer-bind"), load_runtime("apptainer-hybrid"), Path("/usr/bin/env")
    (tmp_path / "case/link").symlink_to(env)
    assert choose_program(load("", "env"), bind, "/usr/bin") == Choice(env, "", is_mounted=True)
    assert choose_program(load("", "env"), hybrid, "/usr/bin") == Choice(env, "env", is_mounted=False)
    assert choose_program(load("", "./link"), hybrid, "") == Choice(env, "", is_mounted=False)
    assert choose_program(load("", "./solve"), hybrid, "") == Choice(
        tmp_path / "case/solve", "", is_mounted=True
    )
    assert choose_program(load("programs.apptainer-hybrid = 'env'"), hybrid, "/usr/bin") == Choice(
        None, "env"
    )
    with pytest.raises(InputError, match='set mpi = "image"'):
        choose_program(load("programs.apptainer-bind = '/opt/solver'"), bind, "")


@pytest.mark.parametrize(
    ("text", "codename"),
    [
        ("BootStrap: docker\r\n# why\r\nFrom:  docker.io/library/debian:12-slim\r\n", "bookworm"),
        ("# FROM a\nfrom ubuntu:24.04 AS build\n", "noble"),
        ("Bootstrap: docker\nFrom: rockylinux:9\n", None),
        ("Bootstrap: localimage\nFrom: debian:12\n", None),
    ],
)
def test_the_base_of_a_users_definition_is_recognised(text, codename):
    assert (release.codename if (release := release_of(text)) else None) == codename
    if "docker" in text:
        assert base_of(def_with_header(text, "Bootstrap: docker\nFrom: other")) == "other"
