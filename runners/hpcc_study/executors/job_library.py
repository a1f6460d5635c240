"""Give a results folder all that its jobs need beside their scripts."""

import hashlib
import importlib.machinery
import importlib.util
import io
import json
import marshal
import zipfile
from collections.abc import Mapping
from pathlib import Path

from hpcc_study import job
from hpcc_study.executors.runtime_script import runtime_for_job, runtime_script
from hpcc_study.provision.runtimes import Built
from hpcc_study.resources import SLURM_SCRIPTS
from hpcc_study.store.folder import Results
from hpcc_study.store.jobs import JobFiles

_UNCHECKED_BYTECODE = (1).to_bytes(4, "little") + bytes(8)  # the rest of a .pyc's header: see PEP 552


def write_runtimes(results: Results, built: Built, single_copy: Mapping[str, bool]) -> None:
    files = JobFiles(results)
    for name, runtime in built.runtimes.items():
        if network := runtime.runtime.network:
            files.write_network(network.key, network.script)
        for fixture in runtime.runtime.fixtures:
            files.write_fixture(fixture.key, fixture.script)
        script = runtime_script(runtime, built.toolchain.mpi, single_copy[name])
        files.write_runtime(name, script, json.dumps(runtime_for_job(runtime)._asdict()))


def write_library(results: Results) -> None:
    """Write the nodes' shell scripts, and the package `job` as one file, which is quick to read on many nodes."""
    files, package = JobFiles(results), Path(job.__file__).parent
    files.write_node_scripts((SLURM_SCRIPTS / "node").glob("*.sh"))
    sources = {f"hpcc_study/job/{path.relative_to(package)}": path for path in sorted(package.rglob("*.py"))}
    sources["__main__.py"] = sources.pop("hpcc_study/job/__main__.py")
    version = hashlib.sha256(b"".join(path.read_bytes() for path in sources.values())).hexdigest().encode()
    if files.has_program(version):  # A running job may have it open.
        return
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.comment = version
        archive.writestr("hpcc_study/__init__.py", "")
        for name, path in sources.items():
            archive.writestr(name, path.read_bytes())
            # A Python of another version passes over this, and compiles the source.
            code = importlib.machinery.SourceFileLoader(name, str(path)).get_code(name)
            archive.writestr(
                f"{name}c", importlib.util.MAGIC_NUMBER + _UNCHECKED_BYTECODE + marshal.dumps(code)
            )
    files.write_program(content.getvalue())
