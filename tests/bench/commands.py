"""Time every command on a small and a large input: python tests/bench/commands.py [COMMAND...]

Name a command of two words in quotes. Each figure is of one whole process, with everything built.
"""

import argparse
import csv
import random
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.large_folder import Copies
from bench.planning import STUDY
from bench.timed import Timing, timed
from hpcc_study.resources import ROOT
from hpcc_study.store.memory import SETTLED_NS
from outside_slurm import COMMAND
from private_network.cluster import network_cluster
from report import synthetic

LOCAL = ("--site", "local")
CHECKSUM = 'program = "cksum"\narguments = ["/bin/sh"]\nmpi = false\nhas_rounds = true\n'
SMALL_STUDY = """
runtimes = ["native", "apptainer-bind"]
repetitions = 3
[[sweep]]
benchmarks = ["checksum.toml"]
ppn = 1
"""
LARGE_STUDY = """
runtimes = ["native", "apptainer-bind"]
control = true
repetitions = 3
[[sweep]]
benchmarks = ["hpl", "fft", "ptrans"]
ppn = 1
size = 600
rounds = 10
"""
MANY_LAUNCHES = 1000
MANY_FILES = 200


class Inputs:
    """The inputs that several commands share. Each is made when it is first needed."""

    def __init__(self, folder, stack):
        self.folder, self.stack, self._sweeps = folder, stack, {}
        (folder / "checksum.toml").write_text(CHECKSUM)
        (folder / "small.toml").write_text(SMALL_STUDY)
        (folder / "large.toml").write_text(LARGE_STUDY)
        (folder / "vast.toml").write_text(STUDY.format(repetitions=10, last_size=10_004))

    def time(self, *arguments, cwd=None, results=None):
        return timed(*arguments, cwd=cwd or self.folder, results=results)

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def sweep(self, study):
        if study not in self._sweeps:
            self.time("build", f"{study}.toml", *LOCAL)
            self._sweeps[study] = self.time("sweep", f"{study}.toml", *LOCAL, results=f"results/{study}")
        return self._sweeps[study]

    @cached_property
    def results(self):
        """Two results folders, by their descriptions. The large one repeats the launches of a real sweep."""
        self.sweep("small"), self.sweep("large")
        copies = Copies(self.folder / "results/large", self.folder / "results/many")
        while copies.count * len(copies.plan) < MANY_LAUNCHES:
            copies.add_job()
        time.sleep(SETTLED_NS / 1e9)  # A younger launch is not remembered.
        self.time("collect", copies.folder)
        folders = self.folder / "results/small", copies.folder
        return {f"{_rows(folder / 'plan.csv'):,} launches": folder for folder in folders}

    @cached_property
    def working_folders(self):
        """An empty one, and one with many runtimes and benchmarks of the user's own."""
        crowded = self.new_folder()
        for kind, text in (("runtimes", 'extend = "apptainer-bind"\n'), ("benchmarks", CHECKSUM)):
            (crowded / "definitions" / kind).mkdir(parents=True)
            for number in range(MANY_FILES // 2):
                (crowded / "definitions" / kind / f"own-{number}.toml").write_text(text)
        return {"no own definitions": self.new_folder(), f"{MANY_FILES} own definitions": crowded}

    @cached_property
    def secure_site(self):
        from secure.workflow import secure_site

        return self.stack.enter_context(secure_site(self.new_folder()))

    @cached_property
    def network(self):
        return self.stack.enter_context(network_cluster())

    @cached_property
    def secure_jobs(self):
        """The folders of two secure jobs that copy their input, with the time that each took to submit."""
        site, jobs = self.secure_site, {}
        for label, files in (("1 file", 0), ("500 files, 50 MB", 499)):
            _write_data(site.folder / "data", files)
            body = '[ "$SLURM_PROCID" != 0 ] || cat /input/* >copy'
            began = time.perf_counter()
            job = site.submit(f"job-{files}", body)
            jobs[label] = job, Timing(time.perf_counter() - began)
            assert site.outcome(job) == "ended: exit status 0"
        return jobs


def _rows(table):
    with table.open(newline="") as file:
        return sum(1 for _ in csv.DictReader(file))


def _write_data(folder, files):
    folder.mkdir(exist_ok=True)
    for number in range(files):
        (folder / f"part-{number}").write_bytes(random.Random(number).randbytes(100_000))


def _seconds_of(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return Timing(time.perf_counter() - began)


# Each of these gives a description and a Timing for the small input, and then for the large one.


def sweep(inputs):
    yield "6 launches", inputs.sweep("small")
    yield "27 launches of HPCC, in turns", inputs.sweep("large")


def run(inputs):
    for label, files, words in (
        ("cksum", 0, ["cksum", "/bin/sh"]),
        ("500 input files", 500, ["du", "-sb", "data"]),
    ):
        _write_data((folder := inputs.new_folder()) / "data", files)
        options = *LOCAL, "--out", "out", "--repetitions", 3
        yield label, inputs.time("run", *options, "--", *words, cwd=folder, results="out")


def plan(inputs):
    yield "6 launches", inputs.time("plan", "small.toml", *LOCAL, "--out", inputs.new_folder())
    yield "20,000 launches", inputs.time("plan", "vast.toml", "--site", "das5")


def build(inputs):
    for label, study in (("one program", ["small.toml", *LOCAL]), ("quick", ["quick"])):
        inputs.time("build", *study, "--out", "unplanned")
        yield f"{label}, built already", inputs.time("build", *study, "--out", "unplanned")


def import_(inputs):
    samples = sorted((ROOT / "tests/store/format-3/runs").glob("hpl*/hpccoutf.txt"))
    text = samples[0].read_text()
    for count in (1, 1000):
        folder = inputs.new_folder()
        files = [folder / f"hpccoutf-{number}.txt" for number in range(count)]
        for number, file in enumerate(files):  # Two outputs are one run unless they differ.
            file.write_text(text.replace("Current time (", f"Current time ({number}"))
        yield (
            f"{count:,} of HPCC's outputs",
            inputs.time("import", *files, "--runtime", "native", "--out", folder / "out"),
        )


def export(inputs):
    for label, folder in inputs.results.items():
        yield label, inputs.time("export", folder, "--out", inputs.new_folder() / "copy.tar.gz")


def history(inputs):
    folder = inputs.new_folder()
    nights = [synthetic.quick(day=day).write(folder / f"night-{day}") for day in range(20)]
    for count in (2, len(nights)):
        yield (
            f"{count} made-up studies",
            inputs.time("history", *nights[:count], "--out", inputs.new_folder()),
        )


def doctor(inputs):
    yield "one program", inputs.time("doctor", "small.toml", *LOCAL, "--out", "unplanned")
    yield "quick", inputs.time("doctor", "quick")


def pack(inputs):
    for label, study in (("one program", ["small.toml", *LOCAL]), ("quick", ["quick"])):
        yield label, inputs.time("pack", *study, "--out", "study.pack")
        (inputs.folder / "study.pack").unlink()


def schema(inputs):
    for kind in ("mpi", "site"):
        yield kind, inputs.time("schema", kind)


def check_runtimes(inputs):
    for names in (["native"], ["native", "apptainer-bind", "apptainer-hybrid"]):
        yield f"{len(names)} runtime(s)", inputs.time("runtimes", "check", *names, *LOCAL)


def check_benchmark(inputs):
    yield "cksum", inputs.time("benchmarks", "check", "checksum.toml", *LOCAL)
    runtimes = "-r", "native", "-r", "apptainer-bind"
    yield (
        "2 runtimes",
        inputs.time("benchmarks", "check", "pingpong", "--ppn", 2, "--size", 1024, *runtimes, *LOCAL),
    )


def secure_submit(inputs):
    for label, (_, timing) in inputs.secure_jobs.items():
        yield label, timing


def secure_fetch(inputs):
    for label, (job, _) in inputs.secure_jobs.items():
        yield label, _seconds_of(inputs.secure_site.fetch, job)


def secure_key(inputs):
    site = inputs.secure_site
    yield "a key that exists", _seconds_of(site.command, "key")
    kept = site.cluster.env["XDG_CONFIG_HOME"]
    site.cluster.env["XDG_CONFIG_HOME"] = str(site.folder / "other-config")
    yield "a new key", _seconds_of(site.command, "key")
    site.cluster.env["XDG_CONFIG_HOME"] = kept


def network_set_up(inputs):
    folder = inputs.new_folder() / "network"
    arguments = "set-up", "/run/cluster/network.toml", "--out", folder
    for label in ("a new folder", "the same again"):
        yield label, _seconds_of(inputs.network.run, *COMMAND, "network", *arguments)


def on_network(*arguments):
    def cases(inputs):
        network = inputs.network
        for jobs in (1, 12):
            for number in range(jobs):
                network.submit("alice", f"job-{number}", "sleep 600")
            yield f"{jobs} job(s)", _seconds_of(network.run, *COMMAND, "network", *arguments)
            network.run("scancel", "--partition=embedded")
            network.wait_until_idle()

    return cases


def on_results(command):
    def cases(inputs):
        for label, folder in inputs.results.items():
            yield label, inputs.time(command, folder)

    return cases


def in_working_folders(*arguments):
    def cases(inputs):
        for label, folder in inputs.working_folders.items():
            yield label, inputs.time(*arguments, cwd=shutil.copytree(folder, inputs.new_folder() / "copy"))

    return cases


COMMANDS = {
    "sweep": sweep,
    "run": run,
    "plan": plan,
    "build": build,
    **{name: on_results(name) for name in ("status", "cancel", "collect", "compare", "explain", "report")},
    "paper": on_results("paper"),
    "export": export,
    "import": import_,
    "history": history,
    "init": in_working_folders("init"),
    "doctor": doctor,
    "pack": pack,
    "schema": schema,
    "runtimes": in_working_folders("runtimes"),
    "runtimes check": check_runtimes,
    "runtimes new": in_working_folders("runtimes", "new", "mine"),
    "benchmarks": in_working_folders("benchmarks"),
    "benchmarks check": check_benchmark,
    "benchmarks new": in_working_folders("benchmarks", "new", "mine"),
    "secure submit": secure_submit,
    "secure fetch": secure_fetch,
    "secure key": secure_key,
    "network set-up": network_set_up,
    "network check": on_network("check"),
    "network status": on_network("status"),
    "network shell": on_network("shell", "true"),
}


def shown(timing):
    """The time that is not spent measuring, and within that the time until the answer."""
    text = f"{timing.seconds - timing.measuring:.1f} s"
    if timing.answer and timing.seconds - timing.answer > 1:
        text += f"; the answer after {timing.answer - timing.measuring:.1f} s"
    return text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", metavar="COMMAND", help="Default: all.")
    names = parser.parse_args().commands or list(COMMANDS)
    if unknown := set(names) - COMMANDS.keys():
        parser.error(f"there is no command {min(unknown)!r}")
    print("The times leave out the measuring.\n\n| command | small input | time | large input | time |")
    print("| --- | --- | --- | --- | --- |", flush=True)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        inputs = Inputs(Path(scratch), stack)
        for name in names:
            cells = [text for label, timing in COMMANDS[name](inputs) for text in (label, shown(timing))]
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
