"""Judge a launch, or recall its judgement if nothing has changed that it rests on."""

import hashlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

from hpcc_study.collect.judge import judge
from hpcc_study.model.launch import LaunchSpec
from hpcc_study.model.outcome import Launch
from hpcc_study.store.launch_folder import LaunchFolder
from hpcc_study.store.memory import Memory
from hpcc_study.store.round_tables import pack_rounds
from hpcc_study.store.stamps import Stamp
from hpcc_study.workloads.base import Benchmark


class _Judgement(NamedTuple):
    launch: Launch
    spec: bytes  # its hash. The spec holds the benchmark's definition.
    stamps: Mapping[str, Stamp | None]
    matches: Mapping[str, list[str]]
    job_end: str  # The reason of a launch that is not ok may quote it.


class RememberingJudge:
    def __init__(self, memory: Memory, job_end: Callable[[str], str]) -> None:
        self._memory, self._job_end = memory, job_end
        self._hashes: dict[int, tuple[LaunchSpec, bytes]] = {}  # by the spec's id, which this keeps taken

    def _hash(self, spec: LaunchSpec) -> bytes:
        if id(spec) not in self._hashes:
            self._hashes[id(spec)] = spec, hashlib.sha256(repr(spec).encode(errors="replace")).digest()
        return self._hashes[id(spec)][1]

    def _ending(self, launch: Launch) -> str:
        return "" if launch.ok else self._job_end(launch.job_id)

    def judged(
        self,
        launch: Launch,
        folder: LaunchFolder,
        notes: Mapping[str, str],
        spec: LaunchSpec,
        benchmark: Benchmark,
    ) -> Launch:
        """Return what `judge` returns. `folder` has read nothing but the `notes`."""
        old: _Judgement | None = self._memory.get(launch.run_id)
        if (
            old
            and old.spec == self._hash(spec)
            and old.job_end == self._ending(old.launch)
            and folder.is_unchanged(old.stamps, old.matches)
        ):
            old.launch.shape, old.launch.spec = launch.shape, launch.spec
            if old.launch.described_in:
                old.launch.described_in = folder.path
            return old.launch
        launch = judge(launch, folder, notes, spec, benchmark, self._job_end)
        pack_rounds(launch)
        own_spec, launch.spec = launch.spec, None  # Many launches share it, so it is not stored with each.
        new = _Judgement(launch, self._hash(spec), folder.stamps, folder.matches, self._ending(launch))
        self._memory.put(launch.run_id, new, folder.stamps.values())
        launch.spec = own_spec
        return launch
