# A study in which `box` is slower in user code, and has another BLAS.
with_other_blas <- function() {
  launches <- made_up(benchmark = "solver", metric = "elapsed_s", ppn = 1L)
  resources <- transmute(
    launches,
    run_id,
    max_rss_bytes = 2^20,
    user_s = value,
    system_s = 0,
    queue_wait_s = 0
  )
  differences <- mutate(
    launches[2, c("runtime", cell_columns)],
    baseline = "native",
    kind = "library",
    name = "<libblas>.so",
    value = "a",
    baseline_value = "b",
    class = "confounder",
    weight = 1,
    parts = "user"
  )
  view_of(launches, resources = resources, differences = differences)
}
