"""An account with no subuid range and no mmdebstrap builds the images, and runs them."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import pytest

from as_user import write_study
from hpcc_study.config.load import load_site
from hpcc_study.provision.programs import build_programs, hpcc_tarball
from hpcc_study.provision.toolchain import find_toolchain
from outside_slurm import unprivileged
from own_images import Forms, small_root

pytestmark = pytest.mark.slow

WHY = """
import sys
from hpcc_study.config.load import load_site
from hpcc_study.config.runtime import load_runtime
from hpcc_study.provision.images import why_unbuildable
from hpcc_study.provision.toolchain import find_toolchain
site = load_site(None)
print(why_unbuildable(load_runtime(sys.argv[1]), site.spec, find_toolchain(site)))
"""

UNPACK = """
import os, pathlib, subprocess, sys
from hpcc_study.provision.formats import unpack_command
from hpcc_study.resources import default_cache
image, folder = sys.argv[1:]
command, tool = unpack_command(pathlib.Path(image), default_cache(), os.environ["PATH"])
subprocess.run([word.format(image=image, folder=folder) for word in command], env=tool.environment(), check=True)
"""

CONVERT = """
import sys
from hpcc_study.config.load import load_site
from hpcc_study.config.runtime import load_runtime
from hpcc_study.provision.images import build_image
from hpcc_study.provision.toolchain import find_toolchain
site = load_site(None)
image = build_image(load_runtime(sys.argv[1]), site.spec, find_toolchain(site, mpi=False))
print(image.file.suffix, *(image.settings.own | image.settings.added).items())
"""


class Account:
    def __init__(self, home, become, python):
        self.home, self.become, self.python = home, become, python
        self.settings = [
            f"PATH={home}/bin",
            *(f"{k}={v}" for k, v in os.environ.items() if k == "SSL_CERT_FILE"),
        ]

    def run(self, *command):
        done = subprocess.run(
            [*self.become, *self.settings, *command],
            cwd=self.home,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def why_unbuildable(self, runtime):
        return self.run(self.python, "-c", WHY, runtime).strip()

    def build(self, runtime):
        said = self.run(self.python, "-m", "hpcc_study", "build", write_study(self.home, ["native", runtime]))
        return re.search(rf"^{runtime}: (.*)", said, re.MULTILINE)[1]

    def unpacked(self, tool, image):
        """The start of a command that runs in the image."""
        self.run(self.python, "-c", UNPACK, image, folder := self.home / Path(image).stem)
        (program,) = self.home.glob(f".cache/hpcc-study/tools/{tool}-*/bin/{tool}")
        return [program, "exec", "--userns", folder]


@contextmanager
def account(*lacking):
    site = load_site(None)
    build_programs(site.spec, find_toolchain(site)), hpcc_tarball(site.spec)
    with unprivileged() as (home, command):
        if os.geteuid():
            python = sys.executable
            become = ["env", f"HOME={home}", f"HPCC_STUDY_CACHE={home}/.cache/hpcc-study"]
        else:
            *become, _slurm, python = command[: command.index("-m")]
            shutil.copytree(Path(sysconfig.get_path("purelib"), "rattler"), home / "lib/rattler")
        (home / "bin").mkdir()
        for file in Path("/usr/bin").iterdir():
            if file.name not in ("mmdebstrap", "newuidmap", "fakeroot", "sudo", "docker", *lacking):
                (home / "bin" / file.name).symlink_to(file)
        yield Account(home, become, python)


@pytest.mark.long
def test_the_bind_image_builds_and_runs():
    with account() as user:
        user.settings.append("APPTAINER_BIND=/var/log:/projects")  # as a site's module may set it
        cached = set(user.home.glob(".cache/hpcc-study/[it]*/*"))
        assert user.why_unbuildable("apptainer-bind") == ""
        assert "/etc/subuid" in user.why_unbuildable("podman")
        assert set(user.home.glob(".cache/hpcc-study/[it]*/*")) == cached
        image = user.build("apptainer-bind")
        user.settings.pop()
        inside = user.unpacked("apptainer", image)
        assert user.run(*inside, "getconf", "GNU_LIBC_VERSION").strip() == os.confstr("CS_GNU_LIBC_VERSION")
        assert user.run(*inside, "dpkg", "--audit") == ""


@pytest.mark.long
def test_a_users_own_images_are_converted_and_probed(tmp_path):
    with account() as user:
        small_root(tmp_path / "root")
        forms = Forms(tmp_path, "COLOUR=red", "/opt/env/bin", None)
        for image in (forms.sif, forms.saved, forms.oci_archive, forms.sqsh, forms.sandbox):
            subprocess.run(["cp", "-r", tmp_path / image.rpartition(":")[2], user.home], check=True)
            for runtime, suffix in (("apptainer-hybrid", ".sif"), ("docker-hybrid", ".tar")):
                (user.home / "mine.toml").write_text(f'extend = "{runtime}"\nimage = "{image}"')
                said = user.run(user.python, "-c", CONVERT, "mine.toml")
                assert said.startswith(suffix) and "('COLOUR', 'red')" in said and "'/opt/env/bin:" in said


def test_what_would_stop_a_build_is_found_by_trying():
    with account() as user:
        # A user namespace that maps no id can make no further one, as on a host that forbids them.
        said = user.run("unshare", "--user", user.python, "-c", WHY, "apptainer-bind")
        assert "allow user namespaces" in said and "[build.images]" in said
        offline = ["unshare", "--map-current-user", "--net", user.python, "-c", WHY, "apptainer-hybrid"]
        assert "The package archive does not answer" in user.run(*offline)


def two_ranks_form_one_world(user, inside):
    said = user.run(
        "mpirun",
        "--oversubscribe",
        "--mca",
        "btl",
        "self,tcp",
        "-n",
        "2",
        *inside,
        "/opt/hpcc-study/bin/hpcc",
        "stream",
    )
    report = (user.home / "hpccoutf.txt").read_text()
    assert "CommWorldProcs=2" in report and "Success=1" in report, said


@pytest.mark.long
def test_the_hybrid_image_builds_and_the_hosts_launcher_starts_it():
    with account() as user:
        two_ranks_form_one_world(user, user.unpacked("apptainer", user.build("apptainer-hybrid")))


@pytest.mark.long
def test_a_host_without_apt_builds_with_its_own_singularityce():
    with account("apt-get", "dpkg", "dpkg-deb") as user:
        install = (
            "from hpcc_study.provision.tools import *; print(find_tool('singularity', default_cache()).path)"
        )
        program = Path(user.run(user.python, "-c", install).splitlines()[-1])
        user.settings.append(f"PATH={user.home}/bin:{program.parent}")
        assert user.why_unbuildable("singularity-hybrid") == ""
        two_ranks_form_one_world(user, user.unpacked("singularity", user.build("singularity-hybrid")))
        assert "singularity.version" in (user.home / "hybrid/.singularity.d/labels.json").read_text()
