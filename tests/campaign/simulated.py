"""A cluster with a made-up clock, whose launches take given times. The sweep, its folder and R are real."""

import csv
import json
import random
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from math import exp, inf
from typing import NamedTuple

from hpcc_study.campaign import opening
from hpcc_study.executors.base import Batch
from hpcc_study.executors.job_script import script_name
from hpcc_study.model.job import Job
from hpcc_study.model.names import run_id
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.jobs import JOB_RESERVE, Timing, pack
from hpcc_study.store.jobs import JobFiles
from hpcc_study.store.launch_folder import LOG, NOTES, RECORD, SPEC, LaunchFolders
from plan.desk import Desk, toml

SETUP_SECONDS = 2  # of a job
START_SECONDS = 1  # of a launch
PILOT_ROUNDS = 21  # where the job may choose
HANGS = inf


class Round(NamedTuple):
    """What the time of one round may depend on."""

    benchmark: str
    runtime: str
    block: int
    number: int


class Killed(BaseException):
    """The sweep ends at once, as by kill -9."""


@dataclass
class QueuedJob:
    id: str
    script: str
    task: int
    nodes: int
    blocks: list[Block]
    timing: Timing
    allowance: float
    seconds: float = 0  # its clock

    @property
    def deadline(self):
        return self.allowance - JOB_RESERVE


class JobEndedError(Exception):
    pass


@dataclass
class SimulatedCluster:
    """An executor that runs its jobs when it is asked to wait, and keeps to a budget as a real job does."""

    seconds_of: Callable[[Round], float | None]  # None is a launch that fails
    cancel_at: int | None = None  # the number of a block in which its job is cancelled
    kill_at_wait: int | None = None  # the sweep is killed when it waits for the nth time
    queue: list[QueuedJob] = field(default_factory=list)
    ended: list[QueuedJob] = field(default_factory=list)
    specs: dict = field(default_factory=dict)
    written: dict = field(default_factory=dict)
    waits: int = 0

    def executor_for(self, results, cluster, runtimes):
        self.cluster, self.results = cluster, results
        self.files, self.folders = JobFiles(results), LaunchFolders(results)
        return self

    @property
    def used(self):
        """The seconds of all jobs, by the cluster's own clock."""
        return sum(job.seconds for job in self.ended)

    def why_unable(self, runtime):
        return ""

    def write_runtimes(self, built, single_copy):
        pass

    def started(self, runtimes):
        return nullcontext()

    def record_ends(self, job_ids):
        return False

    def versions(self):
        return {}

    def write_jobs(self, blocks, timing, software):
        batches = []
        for script in pack(blocks, self.cluster, timing):
            name = script_name(self.results, script, False)
            self.files.write_script(name, "", [[block.key for block in job] for job in script.jobs])
            self.written[name] = script, timing
            batches.append(Batch(name, len(script.jobs)))
        return batches

    def submit(self, batches):
        for name, _ in batches:
            script, timing = self.written[name]
            for task, blocks in enumerate(script.jobs):
                number = str(len(self.ended) + len(self.queue) + 1)
                allowance = script.allowances.get(blocks[0].key, inf)
                self.queue.append(QueuedJob(number, name, task, script.nodes, blocks, timing, allowance))
        return 0

    def jobs(self, *, patient=False):
        return [
            Job(job.script, job.task, job.id, "PENDING", "None", frozenset(b.key for b in job.blocks))
            for job in self.queue
        ]

    def wait(self, report):
        self.waits += 1
        if self.waits == self.kill_at_wait:
            raise Killed
        jobs, self.queue = self.queue, []
        for job in jobs:
            self._run_job(job)
        self.ended += jobs
        return {job.id for job in jobs}

    def _log(self, job, **notes):
        self.files.logs.mkdir(exist_ok=True)
        _append(self.files.logs / f"{job.id}.time", notes)

    def _run_job(self, job):
        job.seconds = SETUP_SECONDS
        self._log(job, script=job.script, task=job.task, nodes=job.nodes, ready_us=_us(job.seconds))
        took = dict(job.timing.stage.block_seconds) if job.timing.stage else {}
        for block in job.blocks:
            began, cell = job.seconds, block.planned.cell.name
            if began + took.get(cell, 0) >= job.deadline:
                continue
            try:
                self._run_block(job, block)
            except JobEndedError:
                return
            took[cell] = job.seconds - began
            self._log(job, block=block.key, used_us=_us(job.seconds))
        self._log(job, ended_us=_us(job.seconds))

    def _run_block(self, job, block):
        attempt = 1
        while any(self.folders[run_id(block.key, name, attempt)].has() for name in block.order):
            attempt += 1
        rounds = job.timing.rounds(block.planned)
        for place, runtime in enumerate(block.order):
            spec = self.specs[block.planned.cell.name, runtime]
            (folder := self.folders.path / run_id(block.key, runtime, attempt)).mkdir(parents=True)
            (folder / SPEC).write_text(json.dumps(spec.model_dump()))
            began = _us(1e9 + self.used + job.seconds)
            _append(folder / NOTES, {"identity": spec.identity, "job_id": job.id, "started_us": began})
            if place and block.number == self.cancel_at:
                self.cancel_at = None
                raise JobEndedError
            numbers = range(1, 1 + (PILOT_ROUNDS if rounds == "auto" else rounds))
            seconds = [self.seconds_of(Round(spec.cell.benchmark, runtime, block.number, n)) for n in numbers]
            self._launch(job, folder, began, seconds)

    def _launch(self, job, folder, began, seconds):
        wall = START_SECONDS + sum(filter(None, seconds))
        if job.seconds + wall > job.deadline:
            job.seconds = job.deadline
            _append(folder / NOTES, {"cut_off": "yes"})
            self._log(job, out_of_time_us=_us(job.seconds))
            raise JobEndedError
        job.seconds += wall
        if None in seconds:
            _append(folder / NOTES, {"wall_us": _us(wall), "exit": 1})
            return
        if len(seconds) > 1:
            starts = " ".join(str(began + number) for number in range(len(seconds)))
            _append(folder / NOTES, {"turns_started_us": starts, "turns_us": _us(sum(seconds))})
        _append(folder / NOTES, {"wall_us": _us(wall), "exit": 0})
        (folder / LOG).write_text("".join(f"hpcc-study: round {n + 1}\ndone\n" for n in range(len(seconds))))
        record = {"world": 1, "elapsed_s": "\t".join(map(str, seconds)), "rank": "node1\tnode1\t0\t0\t1\t1"}
        _append(folder / RECORD, record | {"mpi": "Open MPI"})
        with (folder / RECORD).open("a") as file:
            file.write("end\n")


def _us(seconds):
    return round(seconds * 1e6)


def _append(path, notes):
    with path.open("a") as file:
        file.writelines(f"{key}\t{value}\n" for key, value in notes.items())


def noisy(seconds, spread):
    """Return the times of rounds that take `seconds(round)`, with seeded noise of `spread(round)`."""
    return lambda each: (
        (typical := seconds(each)) and typical * exp(random.Random(repr(each)).gauss(0, spread(each)))
    )


class SimulatedStudy:
    """A study of `native` and `box`, with one cell for each benchmark, and the commands that a user runs on it."""

    def __init__(self, folder, monkeypatch, cluster, benchmarks=("work",), **keys):
        self.desk, self.cluster, self.benchmarks = Desk(folder), cluster, benchmarks
        self.keys = {"runtimes": ["native", "box.toml"], "seed": 1} | keys
        self.rounds = None
        for name in ("box", "later"):
            self.desk.write(f"{name}.toml", toml({"command": ["env", "{program}"]}))
        for name in benchmarks:
            self.desk.write(f"{name}.toml", toml({"program": "launch", "has_rounds": True, "estimate": "1s"}))

        def keep_specs(files, specs):
            cluster.specs |= {(spec.cell.name, spec.runtime.name): spec for spec in specs}
            write_specs(files, list(cluster.specs.values()))

        write_specs = JobFiles.write_specs
        monkeypatch.setattr(JobFiles, "write_specs", keep_specs)
        monkeypatch.setattr(opening, "executor_for", cluster.executor_for)

    def sweep(self, *options, status=0):
        """Return what the sweep says, on one line."""
        cells = {"benchmarks": [f"{name}.toml" for name in self.benchmarks], "ppn": 1, "threads": 1}
        self.desk.write("study.toml", f"{toml(self.keys)}[[sweep]]\n{toml(cells | {'rounds': self.rounds})}")
        done = self.desk.run("sweep", "study.toml", "--out", "out", "--no-report", "--no-check", *options)
        assert done.status == status, done.out + done.err
        return " ".join((done.err + done.out).split())

    def table(self, name):
        return list(csv.DictReader((self.desk.out / name).read_text().splitlines()))

    def verdicts(self):
        assert self.desk.run("compare", "out").status == 0
        return {(row["benchmark"], row["runtime"]): row for row in self.table("summary.csv")}

    def blocks(self, benchmark="work", runtime="box"):
        """Return the number of blocks in which the runtime has a valid launch."""
        wanted = benchmark, runtime, "ok"
        return sum(
            (row["benchmark"], row["runtime"], row["status"]) == wanted for row in self.table("runs.csv")
        )

    @property
    def manifest(self):
        return json.loads((self.desk.out / "manifest.json").read_text())

    @property
    def spending(self):
        return self.manifest["spending"]
