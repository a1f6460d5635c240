"""What `doctor` says of a runtime's fixtures."""

from collections.abc import Iterator

from hpcc_study.collect.diagnosis import Finding
from hpcc_study.config.site import Site
from hpcc_study.plan.study import LoadedStudy
from hpcc_study.provision.fixtures import why_refused_here
from hpcc_study.provision.services import named_in
from hpcc_study.provision.tools import why_unfetchable


def fixture_findings(study: LoadedStudy, site: Site, embedded: bool) -> Iterator[Finding]:
    """A login node cannot tell what its compute nodes have, so there a refusal is only a warning."""
    for runtime in (runtime for runtime in study.runtimes if runtime.fixtures):
        item, may_go = f"fixtures of {runtime.name}", study.spec.skip_unavailable
        tools = {*named_in(runtime.spec.fixtures, "Tools")} - {*site.secure.tools_of_the_site}
        if reason := why_refused_here(runtime):
            fix = (
                "It is left out."
                if may_go
                else "Remove it."
                if embedded
                else "--probe tries the compute nodes."
            )
            yield Finding("FAILED" if embedded and not may_go else "warning", item, f"here {reason}", fix)
        elif reason := next(filter(None, (why_unfetchable(name, site.cache) for name in sorted(tools))), ""):
            yield Finding("warning" if may_go else "FAILED", item, reason)
        else:
            yield Finding("ok", item, ", ".join(fixture.name for fixture in runtime.fixtures))
