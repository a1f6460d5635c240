"""A job's #SBATCH lines."""

from hpcc_study.config.site import QUEUE_KEYS, Cluster, without_option
from hpcc_study.plan.jobs import Script


def tasks_per_node(script: Script, cluster: Cluster) -> int:
    return min(cluster.cpus, max(block.planned.cell.ppn for job in script.jobs for block in job))


def header(script: Script, cluster: Cluster) -> list[str]:
    site, tasks = cluster.site, tasks_per_node(script, cluster)
    # Early releases of 23.02 do not derive the job's tasks from --ntasks-per-node.
    options = [f"--nodes={script.nodes}", f"--ntasks-per-node={tasks}", f"--ntasks={script.nodes * tasks}"]
    options += [f"--time={script.minutes}", "--no-requeue"]
    options.append("--exclusive" if site.exclusive else f"--mincpus={cluster.cpus}")
    # With --exclusive alone, a job gets only the default amount of memory.
    options += [cluster.memory_option] * (site.request_memory and not site.sets_memory)
    options += [f"--{key}={value}" for key in (*QUEUE_KEYS, "gres") if (value := getattr(site, key))]
    if cluster.policy.is_federated and not site.option("clusters"):
        options.append(f"--clusters={cluster.name}")  # Another cluster would run the job on other nodes.
    own = site.sbatch
    if cluster.excluded_nodes:  # Slurm takes only the last --exclude, so ours includes the site's.
        own = [*without_option(own, "exclude"), f"--exclude={','.join(cluster.excluded_nodes)}"]
    # Before 23.02, --nodelist makes a job take all of those nodes. The --exclude keeps a smaller job among them.
    if cluster.listed_nodes and len(cluster.listed_nodes) != script.nodes:
        own = without_option(own, "nodelist")
    return options + own
