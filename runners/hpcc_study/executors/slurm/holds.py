"""What `sbatch --test-only` lets pass, although Slurm would then refuse the job or hold it for ever."""

from math import ceil

from hpcc_study.config.site import Cluster
from hpcc_study.executors.slurm.header import tasks_per_node
from hpcc_study.executors.slurm.limits import memory_in
from hpcc_study.plan.jobs import Script


def _too_much_memory(script: Script, cluster: Cluster) -> str:
    site, policy = cluster.site, cluster.policy
    if per_cpu := memory_in(site.option("mem-per-cpu")):
        # Above the limit for a CPU, Slurm gives each task more CPUs.
        each = ceil(per_cpu / (policy.memory_per_cpu or per_cpu))
        over = tasks_per_node(script, cluster) * each > cluster.cpus
        over |= 0 < policy.memory_per_node < per_cpu * cluster.cpus
    elif site.option("mem"):
        asked = memory_in(site.option("mem")) or policy.node_memory
        over = any(
            0 < most < asked for most in (policy.memory_per_node, policy.memory_per_cpu * cluster.cpus)
        )
    else:
        over = False
    return "The memory option under 'sbatch' asks for more than a job may have: remove or lower it." * over


def why_held(script: Script, cluster: Cluster) -> str:
    site, policy = cluster.site, cluster.policy
    if (account := (site.account or policy.account).lower()) in policy.barred_accounts:
        return f"The partition does not admit the account '{account}'."
    if (qos := (site.qos or policy.qos).lower()) in policy.barred_qos:
        return f"The partition does not admit the QOS '{qos}'."
    return _too_much_memory(script, cluster)
