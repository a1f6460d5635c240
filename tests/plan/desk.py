"""Run the real command in this process, on files in a scratch folder."""

import csv
import io
import json
import signal
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from hpcc_study.cli.main import main
from hpcc_study.job.plan import Plan


class Done(NamedTuple):
    status: int
    out: str
    err: str


def plan_in(script):
    return Plan(**json.loads(script.read_text().partition("<<'PLAN'\n")[2].removesuffix("PLAN\n")))


def command(*arguments):
    out, err = io.StringIO(), io.StringIO()
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    try:
        with (
            patch.object(sys, "argv", ["hpcc-study", *arguments]),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            main()
    except SystemExit as end:
        return Done(end.code or 0, out.getvalue(), err.getvalue())
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    raise AssertionError("the command gave no exit status")


def toml(keys):
    """Values are written as JSON, which TOML reads alike. None leaves a key out."""
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None)


def site(**keys):
    """Its partition exists nowhere, so the shape is this one on every machine."""
    shape = {"sockets": 2, "cores_per_socket": 8, "threads_per_core": 2, "memory": "64GiB", "max_nodes": 45}
    return toml({"partition": "not-here"} | shape | keys)


def sweep(**keys):
    return "[[sweep]]\n" + toml({"benchmarks": ["hpl"], "nodes": 1, "ppn": 2, "size": 2000} | keys)


def study(*sweeps, **keys):
    top = toml({"runtimes": ["native", "apptainer-bind"], "repetitions": 2} | keys)
    return top + "".join(sweeps or [sweep()])


class Desk:
    """A working folder with study.toml and site.toml in it."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def run(self, *arguments):
        with chdir(self.folder):
            return command(*arguments)

    def plan(self, study_text=None, site_text=None, *options):
        self.write("study.toml", study() if study_text is None else study_text)
        self.write("site.toml", site() if site_text is None else site_text)
        return self.run("plan", "study.toml", "--site", "site.toml", "--out", self.out.name, *options)

    def summary(self, study_text=None, site_text=None):
        done = self.plan(study_text, site_text, "--json")
        assert done.status == 0, done.err
        return json.loads(done.out)

    def refusal(self, study_text=None, site_text=None):
        before = {*self.folder.iterdir(), self.folder / "study.toml", self.folder / "site.toml"}
        done = self.plan(study_text, site_text)
        assert (done.status, done.out) == (2, ""), done.err
        assert set(self.folder.iterdir()) == before
        return done.err

    def rows(self):
        with (self.out / "plan.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    def deck(self, pattern="*"):
        """The first word of each line of the one matching deck, by line number."""
        (file,) = (f for f in self.out.glob(f"hpcc_configs/{pattern}") if not f.name.startswith("warm-up"))
        return {number: line.split()[0] for number, line in enumerate(file.read_text().splitlines(), 1)}

    def scripts(self):
        return sorted(self.out.glob("slurm_scripts/*.sh"))
