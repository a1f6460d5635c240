"""Builds the library and the test programs once, and runs them under the real mpirun."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from hpcc_study.resources import DEFINITIONS

HERE = Path(__file__).parent


@dataclass
class Run:
    status: int
    output: str
    folder: Path

    def files(self, kind):
        return [file.read_bytes() for file in sorted(self.folder.glob(f"{kind}.*"))]


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aesgcm")
    libraries = [
        subprocess.Popen(["bash", file, folder]) for file in DEFINITIONS.glob("libraries/aesgcm*/build.sh")
    ]
    recorder = [DEFINITIONS / "record" / name for name in ("record.c", "fortran.c")]
    targets = {
        "messages": ["messages.c"],
        "collectives": ["collectives.c"],
        "cases": ["cases.c", "-ldl"],
        "middle.so": ["middle.c", "-shared", "-fPIC", "-ldl", "-lcrypto"],
        "network.so": ["network.c", "-shared", "-fPIC", "-ldl", "-lcrypto"],
        "record.so": [*recorder, "-shared", "-fPIC", "-fopenmp", "-ldl"],
    }
    for name, arguments in targets.items():
        compiler = ["mpicc", "-O1", "-Wall", "-Wextra", "-Werror", "-o", folder / name]
        subprocess.run([*compiler, *arguments], cwd=HERE, check=True)
    assert [build.wait() for build in libraries] == [0] * 4
    return folder


@pytest.fixture(scope="session")
def mpirun(built, tmp_path_factory):
    """Further keywords are the program's environment. `last` adds to that of the last rank."""

    def run(
        program,
        *arguments,
        ranks=2,
        btl="vader",
        preload=("libaesgcm.so", "network.so"),
        last=None,
        **settings,
    ):
        folder = tmp_path_factory.mktemp("run")
        options = {
            "pml": "ob1",
            "btl": f"self,{btl}",
            "btl_tcp_if_include": "lo",
            "mpi_yield_when_idle": "1",
            "odls_base_sigkill_timeout": "0",
        }
        env = {name: value for name, value in os.environ.items() if not name.startswith(("HPCC_", "AESGCM_"))}
        env |= {f"OMPI_MCA_{name}": value for name, value in options.items()}
        env |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        settings["LD_PRELOAD"] = ":".join(str(built / name) for name in preload)
        command = ["mpirun", "--oversubscribe", "--bind-to", "none", "--timeout", "120"]
        for count, own in [(ranks - 1, settings), (1, settings | last)] if last else [(ranks, settings)]:
            variables = [f"{name}={value}" for name, value in own.items()]
            command += ["-n", str(count), "env", *variables, built / program, *arguments, ":"]
        done = subprocess.run(
            command[:-1],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        return Run(done.returncode, done.stdout + done.stderr, folder)

    return run
