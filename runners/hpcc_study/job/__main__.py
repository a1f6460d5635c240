"""The entry of job.pyz: `agent` on each node, and otherwise the job itself."""

import sys


def start() -> int:
    if sys.argv[1] == "agent":
        from hpcc_study.job.agent import Agent

        Agent().serve()
        return 0
    from hpcc_study.job.main import main

    return main()


if __name__ == "__main__":
    sys.exit(start())
