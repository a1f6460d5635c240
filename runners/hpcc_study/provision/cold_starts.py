"""Build what the cold starts of a study need, and write down for the job how each one goes."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from hpcc_study.config.site import Site
from hpcc_study.errors import InputError
from hpcc_study.job.plan import ColdStart
from hpcc_study.model.build import ColdStartFacts
from hpcc_study.model.launch import fingerprint
from hpcc_study.provision.benchmark_build import run_build
from hpcc_study.provision.cold_images import ADDED_IN_IMAGE, ColdImage
from hpcc_study.provision.formats import unpack_command
from hpcc_study.provision.image_files import Converter, Hashed
from hpcc_study.provision.runtimes import Built, BuiltRuntime
from hpcc_study.provision.services import tool_folders
from hpcc_study.provision.toolchain import Toolchain
from hpcc_study.provision.tools import installable
from hpcc_study.workloads.base import Benchmark


def with_cold_starts(built: Built, sized: Iterable[tuple[Benchmark, int]], site: Site) -> Built:
    """`sized` has the benchmark and the size of each cell."""
    found = {}
    for benchmark, size in {(b.name, size): (b, size) for b, size in sized if b.cold_start}.values():
        added = None
        if benchmark.build:
            python = {"SIZE": str(size), "PYTHON": built.facts.python}
            added = run_build(benchmark, site, built.toolchain, python)
        for name, runtime in built.runtimes.items():
            found[benchmark.name, size, name] = _cold_start(benchmark, added, runtime, site, built.toolchain)
    return replace(built, facts=replace(built.facts, cold_starts=found))


def _cold_start(
    benchmark: Benchmark, added: Path | None, built: BuiltRuntime, site: Site, toolchain: Toolchain
) -> ColdStartFacts:
    asked, runtime, image = benchmark.cold_start, built.runtime, built.image
    assert asked
    if runtime.spec.pod:  # A site can make a pod of any runtime.
        raise InputError(
            f"{benchmark.name} measures cold starts, which pods do not have. Use a site with Slurm."
        )
    if not image:  # Bare metal reads the added files from the shared file system.
        plain = ColdStart(source=str(added or ""), added=str(added or ""), counts_run=asked.counts_run)
        return ColdStartFacts(plain._asdict(), "")
    if not image.file:
        raise runtime.source.error(
            ["image"],
            f"{benchmark.name} needs an image that the suite can read, and this one goes to the tool as it is. "
            "Give a file, or a reference with its transport, and no image_format.",
        )
    route = runtime.route(asked.source)
    assert route
    if unknown := sorted({*route.tools} - installable().keys()):
        raise runtime.source.error(
            ["cold_start", asked.source, "tools"], f"the suite cannot install '{unknown[0]}'. Remove it."
        )
    path = toolchain.env["PATH"]
    cold = ColdImage(Converter(site.cache, toolchain.env), Hashed(image.file, image.sha256), added)
    if route.format:
        source, layer_bytes = cold.file(route.format), 0
    else:
        source, layer_bytes = cold.in_registry(image.settings.own)
    may_unpack = built.unpack and Path(route.image.replace("{source}", source.name)).suffix == ".sif"
    plan = ColdStart(
        source=str(source),
        added=ADDED_IN_IMAGE if added else "",
        counts_run=asked.counts_run,
        layer_bytes=layer_bytes,
        rate=asked.rate or 0,
        steps=route.steps,
        on_first_node=route.on_first_node,
        after_pull=route.after_pull or "",
        image=route.image,
        unpack=unpack_command(Path("image.sif"), site.cache, path, toolchain.env)[0] if may_unpack else [],
        clear=route.clear,
        variables=route.env,
        tool=str(built.tool.path) if built.tool else "",
        tool_folders=tool_folders(route.tools, site.cache, path),
    )
    return ColdStartFacts(plan._asdict(), fingerprint(route.model_dump(exclude_defaults=True)))
