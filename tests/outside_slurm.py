"""A real Slurm that the command under test did not start, and studies to run on it as a user would."""

import csv
import json
import os
import pwd
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcc_study.config.load import load_site
from hpcc_study.config.site import Cluster, Site
from hpcc_study.executors import embedded
from hpcc_study.provision.interpreter import build_interpreter
from hpcc_study.provision.programs import build_programs
from hpcc_study.provision.toolchain import find_toolchain
from hpcc_study.resources import ROOT, SLURM_SCRIPTS, default_cache

COMMAND = (sys.executable, "-m", "hpcc_study")
QUICK = ("--no-report", "--no-check")
PATIENCE = 200

# While the file `hold` exists, this stops at the second launch of block 2: one of the pair is then finished.
GATE = """#!/bin/bash
here=${0%/*}
begun=("$PWD"/../*-b2-*)
if [[ $PWD == *-b2-* && ${#begun[@]} == 2 && -e $here/hold ]]; then
  touch "$here/reached"
  while [[ -e $here/hold ]]; do sleep 0.2; done
fi
[[ $1 == --version ]] || exec "$@"
"""


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)
    return value


def toml(keys):
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None)


class Machine:
    """Runs commands, on a cluster's login node if `enter` leads there."""

    def __init__(self, enter=(), env=os.environ):
        self.enter, self.env, self.started = list(enter), dict(env), []

    def start(self, *command, cwd="/", env=None, stdin=subprocess.DEVNULL):
        process = subprocess.Popen(
            [*self.enter, "env", "-C", cwd, *command],
            env=self.env | (env or {}),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def run(self, *command, status=0, **options):
        return finish(self.start(*command, **options), status)

    def stop(self):
        for process in self.started:
            if process.poll() is None:
                kill(process)


class Outside(Machine):
    earlier_jobs = frozenset()  # of other tests, which Slurm still remembers

    def jobs_so_far(self):
        """Return this test's jobs, with those that have ended."""
        return set(self.jobs("--states=all")) - self.earlier_jobs

    def shell(self, script, *arguments):
        return self.run("bash", "-ec", script, "-", *arguments).stdout

    def jobs(self, *options):
        return self.run("squeue", "--noheader", "--array", "--format=%i", *options).stdout.split()

    def wait_until_idle(self):
        wait_for(lambda: not self.jobs())

    def kill_node(self, node):
        """As at a power cut: every process of the node ends at once. Only this cluster's are in sight."""
        self.shell('while pids=$(ip netns pids "$1") && [[ $pids ]]; do kill -KILL $pids || :; done', node)

    def boot_node(self, node):
        """The node then sees what is mounted on the login node."""
        script = (
            'setsid -f nsenter --net="/run/netns/$1" unshare --mount --uts --ipc bash "$2" "$1" &>/dev/null'
        )
        self.shell(script, node, SLURM_SCRIPTS / "embedded/node.sh")
        wait_for(lambda: self.shell('nsenter --net="/run/netns/$1" ss -Hltn "sport = 6818"', node))
        wait_for(lambda: self.shell('sinfo --noheader --responding --states=idle --nodes="$1" -o %N', node))

    def stop_controller(self):
        self.shell(
            'pid=$(</run/cluster/controller.pid); kill "$pid"; while [[ -e /proc/$pid/fd/0 ]]; do sleep 0.1; done'
        )

    def start_controller(self):
        self.shell("PATH=$PATH:/usr/sbin setsid -f slurmctld -D &>/dev/null")


def finish(process, status=0):
    stdout, stderr = process.communicate(timeout=PATIENCE)
    said = stdout + stderr
    assert process.returncode == status and "Traceback" not in said, (
        f"exit status {process.returncode}\n{said}"
    )
    done = subprocess.CompletedProcess(process.args, status, stdout, stderr)
    done.said = said
    return done


def kill(process, how=signal.SIGKILL):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, how)
    return process.communicate(timeout=PATIENCE)


def built_programs():
    site = load_site(None)
    return build_programs(site.spec, find_toolchain(site))


@contextmanager
def outside_slurm(nodes=1, conf=""):
    """Nodes of one socket and two cores. `conf` is added to slurm.conf."""
    built_programs()  # Its login node has no network to fetch these from.
    build_interpreter(default_cache())
    cluster = Cluster(Site(), 1, 2, 1, 2 << 30, nodes, None, 2, "embedded")
    with embedded.running(cluster, extra={"EXTRA_CONF": conf}) as slurm:
        outside = Outside(slurm.enter, slurm.env)
        try:
            yield outside
        finally:
            outside.stop()


class Study:
    """A folder with a tiny study and its site. Its runtime, `gate`, can hold a job in the middle of a block."""

    def __init__(self, machine, folder, command=COMMAND):
        self.machine, self.folder, self.command = machine, folder, command
        self.results = folder / "results/study"
        self.keys = {"runtimes": ["gate.toml"], "control": True, "repetitions": 3, "timeout": "150s"}
        self.cells = {"benchmarks": ["hpl"], "nodes": 1, "ppn": 1, "threads": 1, "size": 200}
        # There is no fabric here, and searching for one slows every start.
        self.site = {"env.OMPI_MCA_pml": "ob1", "env.OMPI_MCA_btl": "self,vader,tcp"}
        self.site["node_tmp"] = "/run/tmp"  # these nodes share /tmp
        folder.mkdir(parents=True, exist_ok=True)
        self.runtime("gate", GATE)

    def runtime(self, name, script):
        (tool := self.folder / f"{name}.sh").write_text(script)
        tool.chmod(0o755)
        (self.folder / f"{name}.toml").write_text(toml({"command": [str(tool), "{program}"]}))

    def start(self, *arguments, **options):
        return self.machine.start(*self.command, *arguments, cwd=self.folder, **options)

    def run(self, *arguments, status=0, **options):
        return finish(self.start(*arguments, **options), status)

    def files(self):
        (self.folder / "study.toml").write_text(f"{toml(self.keys)}[[sweep]]\n{toml(self.cells)}")
        (self.folder / "site.toml").write_text(toml(self.site))
        return "study.toml", "--site", "site.toml", "--out", self.results

    def start_sweep(self, *arguments, **options):
        return self.start("sweep", *self.files(), *QUICK, *arguments, **options)

    def sweep(self, *arguments, status=0, **options):
        return finish(self.start_sweep(*arguments, **options), status)

    def held_sweep(self, *arguments, **options):
        """A sweep whose job has finished block 1, and half of block 2."""
        (self.folder / "hold").touch()
        process = self.start_sweep(*arguments, **options)
        wait_for(lambda: (self.folder / "reached").exists() or process.poll())
        assert not process.returncode, process.communicate()
        return process

    def release(self):
        (self.folder / "hold").unlink()

    def status(self):
        return json.loads(self.run("status", self.results, "--json").stdout)

    def table(self, name):
        return list(csv.DictReader((self.results / name).read_text().splitlines()))

    def manifest(self):
        return json.loads((self.results / "manifest.json").read_text())

    def raw_output(self):
        return {file: file.read_bytes() for file in self.results.glob("runs/*/*")}

    def assert_complete(self, launches=6):
        """Every planned launch is counted exactly once, and every block comes from one job."""
        planned = Counter(row["run_id"] for row in self.table("plan.csv"))
        valid = [row for row in self.table("runs.csv") if row["status"] == "ok"]
        assert planned.total() == len(planned) == launches
        # A block that a budget has cut off has left the plan, and keeps the launches that had ended.
        cut_off = tuple(f"{key}-" for key in (self.manifest().get("spending") or {}).get("skipped", ()))
        counted = (row["run_id"].partition("@")[0] for row in valid if not row["run_id"].startswith(cut_off))
        assert Counter(counted) == planned
        timed = [row["run_id"] for row in self.table("measurements.csv") if row["metric"] == "elapsed_s"]
        assert sorted(timed) == sorted(row["run_id"] for row in valid)
        jobs = defaultdict(set)
        for row in valid:
            jobs[row["run_id"].partition(f"-b{row['block']}-")[0], row["block"]].add(row["job_id"])
        assert all(len(ids) == 1 for ids in jobs.values()), jobs
        return valid


def local_study(folder):
    """Return a study on the site `local`."""
    study = Study(Machine(), folder)
    study.site = {"scheduler": "local"}
    return study


def processes_marked(mark):
    """Return the names of the processes that have this text in their variables."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.fsencode(mark) in (process / "environ").read_bytes():
                found.append((process / "comm").read_text().strip())
    return found


@contextmanager
def unprivileged():
    """A home folder, and the command as its owner runs it. Under root, that is `nobody`."""
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        home = Path(scratch)
        if os.geteuid():
            yield home, COMMAND
            return
        # Root's Python, checkout and cache may all be out of reach, so the account gets copies.
        tools = shutil.ignore_patterns(
            "__pycache__", "mypy*", "*__mypyc*", "pip", "pip-*", "playwright", "rattler", "reframe*", "ruff*"
        )
        shutil.copytree(sysconfig.get_path("purelib"), home / "lib", ignore=tools)
        for name in ("runners", "definitions", "slurm_scripts", "hpcc_configs"):
            shutil.copytree(ROOT / name, home / "checkout" / name, ignore=tools)
        interpreter = build_interpreter(default_cache()).parents[1].relative_to(default_cache())
        for name in ("programs", "sources", interpreter):
            shutil.copytree(default_cache() / name, home / ".cache/hpcc-study" / name)
        nobody = pwd.getpwnam("nobody")
        subprocess.run(["chown", "-R", f"{nobody.pw_uid}:{nobody.pw_gid}", home], check=True)
        become = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
        python = _python_for(become)
        env = [f"HOME={home}", f"PYTHONPATH={home}/checkout/runners:{home}/lib", "PATH=/usr/bin:/bin"]
        yield home, (*become, "env", "-i", *env, "SLURM_CONF=/run/cluster/slurm.conf", python, *COMMAND[1:])


def _python_for(become):
    """Compiled packages load only in the version of Python that they were installed for."""
    version = sysconfig.get_python_version()
    for python in (str(Path(sys.executable).resolve()), f"/usr/bin/python{version}"):
        if not subprocess.run([*become, "env", "-i", python, "-c", ""], capture_output=True).returncode:
            return python
    raise AssertionError(f"Install a Python {version} that every account can run.")


def stand_in(folder: Path, name, script):
    """The environment in which `name` is this script."""
    (file := folder / "bin" / name).parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/bash\n{script}\n")
    file.chmod(0o755)
    return {"PATH": f"{file.parent}:{os.environ['PATH']}"}
