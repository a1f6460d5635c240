"""The columns of the tables in a results folder. Columns may be added at the end, never changed."""

from hpcc_study.model.cell import Cell, Metric

CELL = Cell._fields
LAUNCH = ("run_id", "block", "runtime", *CELL)

PLAN = (*LAUNCH, "p", "q", "overcommitted", "also")
RUNS = (
    *(*LAUNCH, "attempt", "job_id", "nodelist", "status", "reason", "warnings", "started", "ranks"),
    *("cause", "identity", "raw_bytes", "traced"),
)
MEASUREMENTS = (*LAUNCH, "metric", "value", "unit", "ranks")
ROUNDS = (*LAUNCH, "round", "metric", "value", "unit", "ranks", "started")

# What each process saw of itself. A difference from the baseline is a confounder.
FACTS = (
    *("executable", "mpi", "blas", "cpu_masks", "threads", "mpi_settings", "transport", "memlock", "work"),
    "tuning",  # Only imported runs have this, since a sweep gives all runtimes one deck.
)
ENVIRONMENT = ("run_id", *FACTS)

METRICS = Metric._fields
BENCHMARKS = ("benchmark", "label", "headline", "level", "size_unit")
