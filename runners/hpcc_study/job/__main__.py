"""The entry of job.pyz: `agent` or `cold-start` on each node, and otherwise the job itself."""

import json
import sys
from pathlib import Path


def start() -> int:
    if sys.argv[1] == "agent":
        from hpcc_study.job.agent import Agent

        Agent().serve()
        return 0
    if sys.argv[1] == "cold-start":
        from hpcc_study.job.cold_node import ColdNode
        from hpcc_study.job.plan import ColdStart

        runtime, folder, shared, plan = sys.argv[2:]
        ColdNode(runtime, Path(folder), Path(shared), ColdStart(**json.loads(plan))).serve()
        return 0
    from hpcc_study.job.main import main

    return main()


if __name__ == "__main__":
    sys.exit(start())
