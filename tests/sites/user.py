"""What the site's user types, in a folder of their own."""

import csv
import json
import shutil
import tomllib

from outside_slurm import toml
from sites.cluster import HOME

FILES = ("study.toml", "--site", "site.toml")
QUICK = ("--no-report", "--no-check")


class User:
    def __init__(self, site, name):
        self.site, self.name = site, f"work-{name}"
        self.folder = site.home / self.name
        self.results = self.folder / "results/study"
        shutil.rmtree(
            site.home / ".cache/hpcc-study/probes", ignore_errors=True
        )  # They are another profile's.
        site.user(f"rm -rf {self.name} && mkdir {self.name}")

    def run(self, command, *options, status=0):
        files = FILES if command in ("doctor", "plan", "sweep", "build") else ()
        return self.site.suite(self.name, command, *files, *options, status=status)

    def write(self, site=None, study=None, **cells):
        """A tiny study, in place of the one that `init` writes."""
        study = {"runtimes": ["native"], "control": True, "repetitions": 1} | (study or {})
        cells = {"benchmarks": ["hpl"], "nodes": 1, "ppn": 1, "threads": 1, "size": 300} | cells
        (self.folder / "study.toml").write_text(f"{toml(study)}[[sweep]]\n{toml(cells)}")
        (self.folder / "site.toml").write_text(toml(site or {}))

    def runtime(self, name, script, keys=""):
        (tool := self.folder / f"{name}.sh").write_text(
            f"#!/bin/bash\n[[ $1 != --version ]] || exit 0\n{script}\n"
        )
        tool.chmod(0o755)
        command = [f"{HOME}/{self.name}/{tool.name}", "{program}"]
        (self.folder / f"{name}.toml").write_text(toml({"command": command}) + keys)

    def site_keys(self):
        return tomllib.loads((self.folder / "site.toml").read_text())

    def plan(self):
        said = self.run("plan", "--json")
        return json.loads(said[said.index("{") :])

    def table(self, name):
        return list(csv.DictReader((self.results / name).read_text().splitlines()))

    def manifest(self):
        return json.loads((self.results / "manifest.json").read_text())

    def jobs(self):
        """Every job that was ever submitted, by the site's own accounts."""
        columns = ("JobName", "State", "Timelimit", "NNodes", "NodeList", "Account", "QOS")
        said = self.site.user(f"sleep 2 && sacct -nPX --format={','.join(columns)}")
        return [dict(zip(columns, line.split("|"), strict=True)) for line in said.splitlines()]

    def assert_all_ok(self):
        runs = self.table("runs.csv")
        assert len(runs) == len(self.table("plan.csv")) > 0
        assert [(run["run_id"], run["reason"]) for run in runs if run["status"] != "ok"] == []
