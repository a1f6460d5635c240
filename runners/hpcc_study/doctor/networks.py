"""What `doctor` says of a runtime's network."""

from collections.abc import Iterator, Sequence

from hpcc_study import invocation
from hpcc_study.collect.diagnosis import Finding
from hpcc_study.config.runtime import Runtime
from hpcc_study.provision.networks import packages_of
from hpcc_study.provision.system import advice, unmet
from hpcc_study.resources import DEFINITIONS


def network_findings(runtimes: Sequence[Runtime], embedded: bool) -> Iterator[Finding]:
    """The login node cannot see what privileges a job will have, so a missing one is only a warning."""
    files = {runtime.name: runtime.source.path for runtime in runtimes}
    for network, name in {runtime.network: runtime.name for runtime in runtimes}.items():
        if not network:
            continue
        item, needs = (
            f"network {network.name}",
            f"needs {network.says('Needs') or 'whatever its script uses'}",
        )
        trial = f"'{invocation.at_site('runtimes', 'check', files[name])}' tries it"
        if not embedded:
            fix = (
                f"Ask an administrator to install the prolog and epilog in {DEFINITIONS / 'networks' / 'site'} "
                f'(see docs/reference/networks.md), and put sbatch = ["--comment=private-network"] in the site file. '
                f"{trial}."
            )
            if f"\nprepare {network.name} " not in (DEFINITIONS / "networks/site/prolog.sh").read_text():
                fix = f"Ask an administrator for that, or leave {name} out. {trial}."
            yield Finding(
                "warning", item, f"on each compute node it {needs}. Only the site can give that", fix
            )
        elif missing := unmet(packages_of(network)):
            yield Finding(
                "warning", item, "its tools are missing; as root, 'sweep' installs them", advice(missing)
            )
        else:
            yield Finding("ok", item, f"it {needs}. The embedded cluster has both capabilities; {trial}")
