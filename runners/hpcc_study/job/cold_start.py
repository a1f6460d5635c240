"""Bring a launch's image to its nodes step by step, with nothing cached, and note the times and the proof of that.

Every step begins on all nodes at once, and lasts until the slowest has ended it.
"""

import json
from pathlib import Path
from typing import Any

from hpcc_study.job.agents import HelperError
from hpcc_study.job.launch import Launch
from hpcc_study.job.notes import append
from hpcc_study.job.plan import ColdStart

_PATIENCE = 300  # seconds for an order that is no step, and for clearing the nodes
_CLOCK_READINGS = 3


class LaunchColdStart:
    """Its life is `fetch`, `prepare` and `note_cold`, then `prepare` and `note_warm` for a second launch, and `close`.

    These raise HelperError if the cold start has failed.
    """

    def __init__(self, launch: Launch, plan: ColdStart) -> None:
        self._launch, self._job, self._plan = launch, launch.job, plan
        job, name = launch.job, f"cold-{launch.step}"
        self._folder = job.scratch / name
        program = [job.plan.python, "-I", "-S", str(job.scripts / "job.pyz"), "cold-start"]
        arguments = [launch.runtime.name, str(self._folder), str(job.log(name)), json.dumps(plan._asdict())]
        variables = {"HPCC_STUDY_STEP": str(launch.step)}
        self._nodes = launch.agents.start_helper([*program, *arguments], Path("/"), variables)
        self._image = ""
        self._cached_before: list[int] = []
        self._clock_offsets: list[float] = []
        self._steps: dict[str, float] = {}  # the seconds of each

    def _ask(self, verb: str, **arguments: object) -> list[Any]:
        self._nodes.tell(json.dumps({"verb": verb, **arguments}))
        patience = _PATIENCE + (self._launch.cell.longest_s if "limit_s" in arguments else 0)
        return [json.loads(answer) for answer in self._nodes.answers(patience)]

    def _timed(self, verb: str, **arguments: object) -> tuple[float, list[Any]]:
        began = self._job.events.now()
        answers = self._ask(verb, **arguments)
        return self._job.events.now() - began, answers

    def fetch(self) -> float:
        """Empty the caches, run the steps, and return their seconds."""
        plan, limit = self._plan, self._launch.cell.longest_s
        pullers = 1 if "pull" in plan.on_first_node else self._job.plan.nodes
        if not all(self._ask("open", bytes_a_second=plan.rate / 8 / pullers)):
            self._note("cold_unseen")
        self._ask("drop_pages")
        self._cached_before = self._ask("cached_bytes")
        for name in plan.steps:
            seconds, until_sent = self._timed("step", name=name, limit_s=limit)
            if name == "pull" and max(until_sent):
                self._note(
                    "metric", "cold_pull_MBs", f"{pullers * plan.layer_bytes / max(until_sent) / 1e6:.6g}"
                )
                if plan.after_pull:
                    self._add(plan.after_pull, seconds - max(until_sent))
                    seconds = max(until_sent)
            self._add(name, seconds)
        if plan.unpack and self._launch.runtime.name in self._job.unpacked:
            self._add("unpack", self._timed("unpack", limit_s=limit)[0])
        self._image = self._ask("use_image")[0]
        self._launch.fill_templates()
        return sum(self._steps.values())

    def _add(self, step: str, seconds: float) -> None:
        self._steps[step] = self._steps.get(step, 0) + seconds

    def prepare(self, launch: Launch) -> None:
        """Point a launch at the image, and find how far each node's time of day is from the job's clock."""
        launch.variables |= {
            "HPCC_STUDY_STARTED": str(self._folder / "started"),
            "HPCC_STUDY_ADDED": self._plan.added,
        }
        if self._image and launch.spec.launcher_flags:
            launch.runtime = launch.runtime._replace(
                image=self._image, tag=self._image, digest=self._folder.name, unpacked=""
            )
        readings = []
        for _ in range(_CLOCK_READINGS):
            seconds, times = self._timed("time_of_day")
            middle = self._job.events.now() - seconds / 2
            readings.append((seconds, [middle - time for time in times]))
        self._clock_offsets = min(readings)[1]

    def _start_seconds(self, launch: Launch) -> dict[str, float]:
        """Return the time until the last rank's program began, and until the last had loaded, if that counts."""
        times = [
            (began + offset, ended + offset, saw_added)
            for ranks, offset in zip(self._ask("take_times"), self._clock_offsets, strict=True)
            for began, ended, saw_added in ranks
        ]
        if len(times) != self._job.plan.nodes * launch.spec.ppn:
            raise HelperError("as a rank did not note when its program began: the runtime must mount {tmp}")
        if self._plan.added and not all(rank[2] for rank in times):
            raise HelperError(
                f"as a rank saw no {self._plan.added}, and so did not run the image that the steps made: "
                "the runtime must start {image} or {tag}"
            )
        began, ended, _ = map(max, zip(*times, strict=True))
        return {"start": began - launch.asked_at} | ({"load": ended - began} if self._plan.counts_run else {})

    def note_cold(self) -> None:
        """Call this once the launch has ended well."""
        steps = self._steps | self._start_seconds(self._launch)
        for name, seconds in steps.items():
            self._note_seconds(f"cold_step_{name}_s", seconds)
        self._note_seconds("cold_start_s", sum(steps.values()))
        counts = zip(self._cached_before, self._ask("cached_bytes"), self._ask("pulled_bytes"), strict=True)
        for node, row in enumerate(counts, 1):
            self._note("cold", node, *row)

    def note_warm(self, launch: Launch) -> None:
        self._note_seconds("warm_start_s", sum(self._start_seconds(launch).values()))

    def _note_seconds(self, metric: str, seconds: float) -> None:
        self._note("metric", metric, f"{seconds:.6f}")

    def _note(self, *row: object) -> None:
        append(self._launch.folder / "extra.txt", row)

    def close(self) -> None:
        self._nodes.stop(_PATIENCE)
