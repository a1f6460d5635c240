"""The most that a study may cost."""

from dataclasses import dataclass
from math import ceil


@dataclass(frozen=True)
class Budget:
    seconds: int  # of the jobs' run time, summed
    counts_nodes: bool = False  # A job's time counts once for each of its nodes.

    def weight(self, nodes: int) -> int:
        return nodes if self.counts_nodes else 1

    def show(self, seconds: float) -> str:
        """An amount in this budget's unit."""
        if self.counts_nodes:
            hours = seconds / 3600
            return (
                f"{hours:,.0f} node-hours" if hours >= 100 else f"{hours:.3g} node-hour{'s' * (hours != 1)}"
            )
        if seconds < 600:
            return f"{seconds:.0f} s"
        return f"{seconds / 60:.0f} min" if seconds < 36_000 else f"{seconds / 3600:,.1f} h"

    def typed(self, seconds: float) -> str:
        """An amount as a study file takes it, rounded up."""
        return f"{ceil(seconds / 36) / 100:.2f} node-hours" if self.counts_nodes else f"{ceil(seconds / 60)}m"

    def __str__(self) -> str:
        return self.show(self.seconds)
