"""Get a runtime's fixtures ready: ask whether this machine can have them, fetch their tools, and run their builds."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from hpcc_study.config.runtime import Runtime
from hpcc_study.config.site import Site
from hpcc_study.provision.cache import cached, digest, run_logged
from hpcc_study.provision.confine import confine_folders
from hpcc_study.provision.images import Image
from hpcc_study.provision.services import provide_for
from hpcc_study.provision.tools import Tool
from hpcc_study.resources import SLURM_SCRIPTS

_CALL = 'lib=$1; PATH=$PATH:/usr/sbin:/sbin; source "$lib/keys.sh" && source "$2" && "$3"'


class BuiltFixtures(NamedTuple):
    builds: tuple[str, ...] = ()  # a folder for each fixture; empty where it builds nothing
    tool_folders: tuple[str, ...] = ()


def _call(file: str, function: str) -> list[str]:
    return ["bash", "-c", _CALL, "fixture", str(SLURM_SCRIPTS / "node"), file, function]


def why_refused_here(runtime: Runtime) -> str:
    for file, fixture in zip(dict.fromkeys(runtime.spec.fixtures), runtime.fixtures, strict=True):
        if fixture.defines("fixture_refusal"):
            done = subprocess.run(_call(file, "fixture_refusal"), capture_output=True, text=True)
            if done.stdout.strip():
                return done.stdout.strip()
    return ""


def build_fixtures(
    runtime: Runtime, site: Site, env: Mapping[str, str], tool: Tool | None, image: Image | None
) -> BuiltFixtures:
    files = list(dict.fromkeys(runtime.spec.fixtures))
    folders = provide_for(files, site.cache, env["PATH"], site.secure.tools_of_the_site)
    if files:
        folders += confine_folders(site.cache, env)
    env = (tool.environment(env) if tool else dict(env)) | {"tool": str(tool.path) if tool else ""}
    env |= {"PATH": ":".join([env["PATH"], *folders]), "image": image.reference if image else ""}

    def build(file: str, key: str) -> str:
        def make(folder: Path) -> None:
            run_logged(_call(file, "fixture_build"), folder / "build.log", cwd=folder, env=env)
            (folder / "build.log").unlink()

        folder = site.cache / "fixtures" / f"{key}-{digest([repr(image), env['tool']])}"
        return str(cached(folder, f"Building {Path(file).stem} for {runtime.name}", make))

    builds = (
        build(file, fixture.key) if fixture.defines("fixture_build") else ""
        for file, fixture in zip(files, runtime.fixtures, strict=True)
    )
    return BuiltFixtures(tuple(builds), tuple(folders))
