"""What goes into a pack, and how the unpacked suite finds it. Downloads and builds are replaced by small files."""

import json
import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from hpcc_study.commands import pack
from hpcc_study.limits import MAX_STORED_BYTES
from hpcc_study.provision.images import Image
from made_up_secrets import FORMS, SIGN, made_up
from plan.desk import Desk, study, toml

SHOW = """
import json, sys
from hpcc_study.study.loading import load_study, site_of
from hpcc_study.errors import StudyError
from hpcc_study.provision.hpcc_source import why_no_source
from hpcc_study.provision.tools import why_unfetchable
try:
    site = site_of(study := load_study(sys.argv[1]), sys.argv[2]).spec
except StudyError as error:
    sys.exit(str(error))
print(json.dumps({
    "name": study.name,
    "site": site.model_dump(),
    "runtimes": {runtime.name: runtime.spec.model_dump() for runtime in study.runtimes},
    "problems": [why_no_source(site), why_unfetchable("apptainer", site.cache, "")],
}))
"""


@pytest.fixture
def desk(tmp_path, monkeypatch):
    def file(name, text="packed"):
        (path := tmp_path / "cache" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def build_image(runtime, site, toolchain):
        if not (image := runtime.spec.image) or ":" in image:
            return image and Image(image)
        inputs = f"{os.path.basename(image)} {runtime.spec.image_args} {toolchain.mpi.name}"  # noqa: PTH119
        return Image(str(file(f"{inputs}/image.sif", inputs)), "hash")

    monkeypatch.setattr(pack, "build_image", build_image)
    monkeypatch.setattr(pack, "hpcc_tarball", lambda _: file("source"))
    monkeypatch.setattr(pack, "python_files", lambda *_: {})
    monkeypatch.setattr(pack.conda, "download", lambda packages, _: [file(packages[0].split()[0])])
    return Desk(tmp_path / "laptop")


class Unpacked:
    def __init__(self, desk, *options):
        self.done = desk.run("pack", "mine.toml", *options)
        assert self.done.status == 0, self.done.err
        self.folder = desk.folder.with_name("site")
        with (desk.folder / "mine.pack").open("rb") as file:
            file.seek(8192)
            with tarfile.open(fileobj=file) as archive:
                archive.extractall(self.folder, filter="tar")
        shutil.rmtree(desk.folder)

    def run(self, study_name="mine", site=""):
        env = {"PYTHONPATH": str(self.folder / "runners"), "HOME": str(self.folder / "home")}
        command = [sys.executable, "-c", SHOW, study_name, site]
        return subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)

    def show(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) | {"warnings": done.stderr}

    def read(self, path):
        assert (self.folder / path).is_relative_to(self.folder)
        return (self.folder / path).read_text()


def test_each_runtime_gets_its_own_image_at_the_site(desk):
    desk.write("slow.toml", 'extend = "apptainer-hybrid"\nimage_args = { BLAS = "reference" }')
    desk.write("own.toml", toml({"extend": "apptainer-bind", "image": "./own.def"}))
    desk.write("own.def", "Bootstrap: scratch")
    desk.write("mine.toml", study(runtimes=["apptainer-hybrid", "slow.toml", "own.toml"], control=True))
    found = (site := Unpacked(desk)).show()
    assert (found["name"], found["problems"], found["warnings"]) == ("mine", ["", ""], "")
    assert site.read(found["site"]["build"]["images"]["hybrid.def"]) == "hybrid.def {} openmpi4"
    assert "reference" in site.read(found["runtimes"]["slow"]["image"])
    assert site.read(found["runtimes"]["own"]["image"]).startswith("own.def")
    assert len(list(site.folder.glob("packed/images/*/*.sif"))) == 3
    assert {file.name for file in site.folder.glob("packed/tools/*")} == {"apptainer", "r-base"}
    assert site.show("study/study.toml")["name"] == "mine"


def test_a_study_in_pods_gets_the_tools_of_kubernetes(desk):
    desk.write("mine.toml", study(runtimes=["native", "pod"]))
    site = Unpacked(desk)
    assert {"kubernetes-client", "crane"} <= {file.name for file in site.folder.glob("packed/tools/*")}
    assert json.loads(site.read("packed/pack.json"))["libraries"] == ["kubernetes"]


def test_an_input_of_any_size_is_packed(desk):
    desk.write("mesh/small", "small")
    with (desk.folder / "mesh/large").open("wb") as file:
        file.truncate(MAX_STORED_BYTES + 1)
    desk.write("app.toml", toml({"program": "true", "mpi": False, "files": ["mesh"]}))
    desk.write(
        "mine.toml", 'runtimes = ["native"]\n[[sweep]]\nbenchmarks = ["app.toml"]\nnodes = 1\nppn = 1\n'
    )
    site = Unpacked(desk)
    sizes = {file.name: file.stat().st_size for file in site.folder.glob("study/**/mesh/*")}
    assert sizes == {"small": 5, "large": MAX_STORED_BYTES + 1}
    assert "the stored copy is used" in site.show()["warnings"]


def test_no_secret_is_packed_and_the_site_is_told_what_to_set(desk, monkeypatch):
    keys = toml({"env.API_TOKEN": made_up("site")})
    desk.write("site.toml", keys)
    desk.write("sites/another.toml", keys)  # as a user keeps one in a checkout
    suite = pack.source_files() | {"hpcc_configs": desk.folder / "sites"}
    monkeypatch.setattr(pack, "source_files", lambda: suite)
    words = [word.replace("VALUE", made_up(form)) for form in FORMS for word in FORMS[form]]
    arguments = [word.replace("{", "{{").replace("}", "}}") for word in words]
    desk.write("app.toml", toml({"program": "true", "mpi": False, "arguments": arguments}))
    desk.write("own.toml", toml({"extend": "native", "env.DB_PASSWORD": made_up("env")}))
    sweep = '[[sweep]]\nbenchmarks = ["app.toml"]\nnodes = 1\nppn = 1\n'
    desk.write("mine.toml", f'runtimes = ["own.toml"]  # token = {made_up("comment")}\n{sweep}')
    done = desk.run("pack", "mine.toml", "--site", "site.toml")
    assert done.status == 0 and "SECRET_OWN_DB_PASSWORD" in done.out, done.err
    packed = (desk.folder / "mine.pack").read_bytes()
    assert SIGN.encode() not in packed and packed.count(b"hpcc_configs/another.toml") == 1


def test_the_site_file_travels_without_this_machines_paths(desk):
    desk.write("base.tar", "")
    keys = {"account": "physics", "mpi": "mpich", "cache_dir": "~/cache", "build.base_image": "base.tar"}
    desk.write("site.toml", toml(keys))
    desk.write("mine.toml", study(runtimes=["native", "apptainer-hybrid"]))
    found = (site := Unpacked(desk, "--site", "site.toml")).show()
    assert "MPICH (as in the hybrid images)" in site.done.out
    assert (found["site"]["account"], found["warnings"]) == ("physics", "")
    assert found["site"]["cache_dir"] == str(site.folder / "home/cache")
    assert site.read(found["site"]["build"]["images"]["hybrid.def"]).endswith("mpich")


def test_a_site_file_written_at_the_site_uses_the_packed_images(desk):
    desk.write("mine.toml", study(runtimes=["apptainer-bind", "apptainer-hybrid"]))
    site = Unpacked(desk)
    (site.folder / "ours.sif").write_text("the site's")
    (site.folder / "site.toml").write_text('[build]\ncflags = "-O2"\nimages = { "bind.def" = "ours.sif" }')
    found = site.show("mine", "site.toml")
    images = {name: site.read(file) for name, file in found["site"]["build"]["images"].items()}
    assert images == {"bind.def": "the site's", "hybrid.def": "hybrid.def {} openmpi4"}
    assert "not built with the site's cflags = '-O2'" in found["warnings"]


def test_a_packed_image_does_not_stand_in_for_the_users_definition_of_that_name(desk):
    desk.write("mine.toml", study())
    site = Desk((unpacked := Unpacked(desk)).folder)
    site.write("bind.def", "Bootstrap: scratch")
    site.write("own.toml", toml({"extend": "apptainer-bind", "image": "./bind.def"}))
    site.write("other.toml", study(runtimes=["own.toml"]))
    assert unpacked.show("other.toml")["site"]["build"]["images"] == {}


@pytest.mark.parametrize("lost", ["images/1/image.sif", "pack.json", "tools/apptainer"])
def test_a_file_that_is_damaged_after_unpacking_is_named(desk, lost):
    desk.write("mine.toml", study())
    os.truncate((site := Unpacked(desk)).folder / "packed" / lost, 1)
    done = site.run()
    assert f"{lost} is missing or damaged. Unpack the pack again" in done.stdout + done.stderr


def test_what_cannot_be_packed_is_named(desk):
    desk.write("pulls.toml", toml({"extend": "docker-bind", "image": "debian:13"}))
    desk.write("mine.toml", study(runtimes=["native", "pulls.toml"]))
    done = Unpacked(desk).done
    assert "pulls pulls debian:13" in done.err and "an MPI, docker." in done.out


@pytest.mark.parametrize(
    ("out", "problem"), [(".", "is a folder"), ("absent/x", "is no folder"), ("mine.toml", "is no pack")]
)
def test_a_bad_out_is_refused(desk, out, problem):
    desk.write("mine.toml", study())
    done = desk.run("pack", "mine.toml", "--out", out)
    assert done.status == 2 and problem in done.err


def test_the_hosts_version_of_open_mpi_cannot_be_packed(desk):
    desk.write("site.toml", toml({"build.openmpi_source": "host"}))
    done = desk.run("pack", "quick", "--site", "site.toml")
    assert done.status == 2 and "Name a tarball with the version in its name" in done.err
