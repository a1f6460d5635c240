"""The columns of the tables in a results folder. Columns may be added at the end, never changed."""

from hpcc_study.model.cell import Cell, Metric

CELL = Cell._fields
LAUNCH = ("run_id", "block", "runtime", *CELL)

PLAN = (*LAUNCH, "p", "q", "overcommitted", "also")
RUNS = (
    *(*LAUNCH, "attempt", "job_id", "nodelist", "status", "reason", "warnings", "started", "ranks"),
    *("cause", "identity", "raw_bytes", "traced", "program", "warning_codes"),
)
MEASUREMENTS = (*LAUNCH, "metric", "value", "unit", "ranks")
ROUNDS = (*LAUNCH, "round", "metric", "value", "unit", "ranks", "started")

# What each process saw of itself. A difference from the baseline is a confounder.
FACTS = (
    *("executable", "mpi", "blas", "cpu_masks", "threads", "mpi_settings", "transport", "memlock", "work"),
    "tuning",  # Only imported runs have this, since a sweep gives all runtimes one deck.
    "gpus",
)
ENVIRONMENT = ("run_id", *FACTS)

METRICS = Metric._fields
BENCHMARKS = ("benchmark", "label", "headline", "level", "size_unit")

USAGE = (
    *(
        "max_rss_bytes",
        "user_s",
        "system_s",
        "total_rss_bytes",
        "queue_wait_s",
        "minor_faults",
        "major_faults",
    ),
    *("voluntary_switches", "involuntary_switches", "read_bytes", "written_bytes", "disk_read_bytes"),
    *(
        "disk_written_bytes",
        "helpers",
        "helper_cpu_s",
        "helper_rss_bytes",
        "energy_j",
        "instructions",
        "cycles",
    ),
)
RESOURCES = ("run_id", *USAGE, "block", "runtime", *CELL, "ranks")
PROCESSES = ("runtime", "benchmark", "kind", "name", "value")
DIFFERENCES = (
    *("runtime", "baseline", *CELL, "ranks", "kind", "name", "value", "baseline_value"),
    *("id", "class", "weight", "parts", "meaning"),
)

# The columns of R's two tables that are not text.
VERDICT_FLAGS = ("paired", "headline", "control", "stopped_early")
VERDICT_NUMBERS = (
    *(
        "nodes",
        "ppn",
        "threads",
        "size",
        "ranks",
        "n",
        "baseline_mean",
        "runtime_mean",
        "overhead_pct",
        "ci_low_pct",
    ),
    *(
        "ci_high_pct",
        "p_worse",
        "p_worse_welch",
        "p_adjusted",
        "p_equivalent",
        "p_noninferior",
        "blocks_needed",
    ),
    *("cells", "cells_slower", "cells_faster", "alpha", "margin"),
    *(
        "bound_pct",
        "runtime_estimate",
        "turns_pct",
        "sustained_pct",
        "typical_pct",
        "total_pct",
        "rounds_seen",
        "rounds_needed",
        "watched_s",
    ),
    *(
        "cells_above",
        "cells_suspect",
        "worst_nodes",
        "worst_ppn",
        "worst_threads",
        "worst_size",
        "worst_ranks",
    ),
    *("worst_pct", "worst_ci_low_pct", "worst_ci_high_pct"),
    *("first_round_pct", "first_round_ci_low_pct", "first_round_ci_high_pct"),
)
CHANGE_FLAGS = ("paired", "headline", "counts", "is_lost", "method_changed")
CHANGE_NUMBERS = (
    *VERDICT_NUMBERS,
    *(
        "change_pct",
        "old_overhead_pct",
        "new_overhead_pct",
        "swing_pct",
        "baseline_change_pct",
        "own_change_pct",
    ),
)

# A setting of [sweep.vary] gets a column in all these tables, so it cannot have one of their names.
COLUMN_NAMES = frozenset(
    (
        *PLAN,
        *RUNS,
        *ROUNDS,
        *RESOURCES,
        *DIFFERENCES,
        *VERDICT_FLAGS,
        *VERDICT_NUMBERS,
        "verdict",
        "confounders",
        "note",
        *("judged_by", "sustained", "doubt", "worst_threading", "worst_verdict", "first_round_verdict"),
    )
)
