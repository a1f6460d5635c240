"""What all parts of a running job share."""

import os
from collections import defaultdict
from itertools import count
from pathlib import Path
from typing import Any

from hpcc_study.job.agents import Agents
from hpcc_study.job.errors import JobError
from hpcc_study.job.events import Events
from hpcc_study.job.limits import JobClock
from hpcc_study.job.nodes.base import Nodes
from hpcc_study.job.notes import append
from hpcc_study.job.plan import Plan, read_runtime
from hpcc_study.job.scratch import scratch_paths
from hpcc_study.job.secrets import load_secrets

# The first would change the ranks' threads. Module systems set BASH_ENV, and the shell of every rank would then load
# them while it is timed. The others are set for a job that was submitted from inside a launch.
_NOT_INHERITED = (
    *("OMP_PLACES", "GOMP_CPU_AFFINITY", "OMP_THREAD_LIMIT"),
    "BASH_ENV",
    *(
        "HPCC_STUDY_TURNS",
        "HPCC_STUDY_SLICES",
        "HPCC_STUDY_STOPPED",
        "HPCC_STUDY_RECORDER",
        "HPCC_STUDY_SECRET_FILE",
        "HPCC_STUDY_NODE_INDEX",
        "HPCC_STUDY_COPY",
    ),
)
_SCRIPT_FOLDERS = ("node", "runtimes", "networks", "fixtures")


class Context:
    def __init__(
        self,
        plan: Plan,
        results: Path,
        nodes: Nodes,
        events: Events,
        environment: dict[str, str],
        used: float,
    ) -> None:
        self.plan, self.results, self.nodes, self.events = plan, results, nodes, events
        nodes.events = events
        self.scripts = results / "slurm_scripts"
        self.runtimes = {name: read_runtime(self.scripts, name) for name in plan.runtimes}
        self.secrets = load_secrets(self.scripts / "secrets.env", environment)
        self.clock = JobClock(
            events.now, self.log("time"), used, plan.time_limit_s, plan.jobs[nodes.task]["budget_s"]
        )
        self.steps = count(1)  # Each launch has a number of its own.

        store, scratch = scratch_paths(
            plan.node_tmp or environment.get("TMPDIR") or "/tmp", nodes.unique_name()
        )
        self.scratch = Path(scratch)
        self.node_scripts = self.scratch / "scripts/node"
        inherited = {name: value for name, value in environment.items() if name not in _NOT_INHERITED}
        self.environment = self.secrets.fill_variables(inherited | plan.variables) | {
            "HPCC_STUDY_RESULTS": str(results),
            "HPCC_STUDY_STORE": store,
            "HPCC_STUDY_TMP": scratch,
            "HPCC_STUDY_SCRIPTS": str(self.node_scripts.parent),
            "HPCC_STUDY_JOB": nodes.unique_name(),
            "HPCC_STUDY_NODES": str(plan.nodes),
            # See leftovers.py. Jobs of other results folders may have the same id.
            "HPCC_STUDY_MARK": str(10**9 + int.from_bytes(os.urandom(4)) % 10**9),
        }
        self.groups: dict[str, Agents] = {}
        self.node_names: list[str] = []
        self.namespaces: list[list[str]] = []  # of each node itself
        self.hosts_programs: dict[tuple[str, str], str] = {}  # by runtime and benchmark
        self.unpacked: set[str] = set()  # the runtimes whose image some node runs from a folder
        # The executables and libraries that launches have loaded, by benchmark and runtime: see luck.py.
        self.loaded_code = defaultdict[str, dict[str, list[str]]](dict)
        self.next_reload = 0.0

    def log(self, kind: str) -> Path:
        return self.results / f"logs/{self.nodes.job_id}.{kind}"

    def agents(self, runtime: str) -> Agents:
        return self.groups[self.nodes.group(runtime)]

    def environment_of(self, runtime: str) -> dict[str, str]:
        """Return the job's variables, with the mark of the agents that serve this runtime.

        A pod that sees the host's processes must not take those of another runtime's pod for its own.
        """
        groups = list(dict.fromkeys(map(self.nodes.group, self.runtimes)))
        mark = int(self.environment["HPCC_STUDY_MARK"]) + groups.index(self.nodes.group(runtime))
        return self.environment | {"HPCC_STUDY_MARK": str(mark)}

    def start_agents(self) -> None:
        members: dict[str, list[str]] = {}
        for runtime in self.runtimes:
            members.setdefault(self.nodes.group(runtime), []).append(runtime)
        agent = [self.plan.python, "-I", "-S", str(self.scripts / "job.pyz"), "agent"]
        for group, runtimes in members.items():
            commands = self.nodes.on_every_node(runtimes[0], agent)
            environment = self.environment_of(runtimes[0])
            self.groups[group] = Agents(
                self.events, commands, self.plan.nodes, environment, self.results, self.nodes.check
            )
        scripts = {
            f"{folder}/{file.name}": os.fsdecode(file.read_bytes())
            for folder in _SCRIPT_FOLDERS
            for file in (self.scripts / folder).glob("*.sh")
        }
        for group, runtimes in members.items():
            answers = self.groups[group].call(
                "begin",
                scripts=scripts,
                secrets=self.secrets,
                runtimes=runtimes,
                max_output=self.plan.max_output,
            )
            if not self.node_names or self.nodes.baseline in runtimes:
                self.node_names = [answer["name"] for answer in answers]
                self.namespaces = [answer["namespaces"] for answer in answers]

    def make_nodes_ready(self) -> None:
        """Make every runtime ready on every node, before anything is timed."""
        answers = [answer for agents in self.groups.values() for answer in agents.call("make_ready")]
        self._note_ready(answers)

    def add_runtimes(self, names: list[str], unready: list[str]) -> None:
        """Take in further runtimes, of which only the `unready` must be made ready on the nodes."""
        self.runtimes |= {name: read_runtime(self.scripts, name) for name in names}
        files = [f"runtimes/{name}.sh" for name in names]
        scripts = {file: os.fsdecode((self.scripts / file).read_bytes()) for file in files}
        agents = self.agents(names[0])
        self._note_ready(agents.call("add_runtimes", scripts=scripts, unready=unready))

    def _note_ready(self, answers: list[dict[str, Any]]) -> None:
        rows = [tuple(line.split("\t")) for answer in answers for line in answer["lines"]]
        append(self.log("nodes"), *rows)
        if not all(answer["is_ready"] for answer in answers):
            raise JobError("the nodes could not be prepared")
        self.unpacked |= {row[2] for row in rows if row[0] == "runtime" and row[4:] == ("unpacked",)}
        self.hosts_programs |= {
            (row[2], row[3]): row[4] for row in rows if row[0] == "hosts" and len(row) == 5
        }
