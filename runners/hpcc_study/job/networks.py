"""The networks of a job's runtimes. node/network_host.sh runs each one's script on every node, until the job ends."""

from dataclasses import dataclass, field
from pathlib import Path

from hpcc_study.job.agents import Helper, HelperError
from hpcc_study.job.context import Context
from hpcc_study.job.events import KILL_AFTER, write_log
from hpcc_study.job.notes import append
from hpcc_study.job.plan import Runtime
from hpcc_study.job.secrets import parse_note

_PATIENCE = 120


@dataclass
class Network:
    name: str
    hosts: Helper
    problem: str = ""  # why it is unusable
    setup_seconds: float = 0
    keeps_fabric: bool = False  # MPI may pass it by, so its counters prove nothing.
    reported_by: set[str] = field(default_factory=set)  # the runtimes of which a launch has carried that time

    def _ask(self, *lines: str) -> list[str]:
        self.hosts.tell(*lines)
        return self.hosts.answers(_PATIENCE)

    def _fail(self, error: HelperError) -> None:
        self.problem = str(error)
        write_log(2, f"network {self.name}: {self.problem}")
        self.hosts.stop(KILL_AFTER)

    def _take_facts(self, nodes: list[dict[str, str]]) -> None:
        """A network that the site made before the job began knows its own set-up time. The slowest node counts."""
        if all(facts["site_setup_s"] for facts in nodes):
            self.setup_seconds = max(float(facts["site_setup_s"]) for facts in nodes)
        self.keeps_fabric = all(facts["keeps_fabric"] for facts in nodes)

    def connect(self, job: Context) -> list[str]:
        """Set it up and prove it. Returns the nodes' different descriptions of it."""
        began = job.events.now()
        try:
            cards = self._ask(" ".join(job.node_names))
            self._ask(*(f"card {member} {card}" for member, card in enumerate(cards, 1)), "connect")
            self.setup_seconds = job.events.now() - began
            descriptions = self._ask("prove")
            self._take_facts([parse_note(answer) for answer in self._ask("proved")])
        except HelperError as error:
            self._fail(error)
            return []
        return sorted(set(descriptions))

    def note_counters(self, when: str, extra: Path) -> None:
        if self.problem:
            return
        try:
            answers = self._ask("counters")
        except HelperError as error:
            self._fail(error)
            return
        append(extra, *(("counters", when, member, *text.split()) for member, text in enumerate(answers, 1)))

    def note_setup(self, runtime: str, extra: Path) -> None:
        """A job sets a network up once, so only one launch of each runtime carries that time."""
        if not self.problem and runtime not in self.reported_by:
            self.reported_by.add(runtime)
            append(extra, ("metric", "network_setup_s", f"{self.setup_seconds:.6f}"))


def start_networks(job: Context) -> dict[str, Network]:
    """Return each runtime's network. Runtimes that name the same one share it."""
    users: dict[str, list[Runtime]] = {}
    for runtime in job.runtimes.values():
        if runtime.network:
            users.setdefault(runtime.network, []).append(runtime)
    networks: dict[str, Network] = {}
    for number, (key, runtimes) in enumerate(users.items()):
        identifier = (job.nodes.job_id * 16 + number) % 2**24
        command = [
            "bash",
            str(job.node_scripts / "network_host.sh"),
            key,
            str(identifier),
            runtimes[0].joiner,
        ]
        network = Network(
            key.rpartition("-")[0], job.agents(runtimes[0].name).start_helper(command, job.results)
        )
        for about in network.connect(job):
            text = f"{network.name}: {about}" if about else network.name
            append(job.log("networks"), *(("network", runtime.name, text) for runtime in runtimes))
        networks |= {runtime.name: network for runtime in runtimes}
    return networks
