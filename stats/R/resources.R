# Compares the resources that the launches of a block used.

# One row for each block and runtime: the resources and times of its launch, and with "base_" the baseline's.
paired_resources <- function(study) {
  times <- filter(study$measurements, metric %in% c("elapsed_s", "launch_s"), !is.na(block))
  time_of <- \(run_ids, name) with(times[times$metric == name, ], value[match(run_ids, run_id)])
  launches <- distinct(times[c("run_id", "block", "runtime", cell_columns)]) |>
    inner_join(distinct(study$resources, run_id, .keep_all = TRUE), by = "run_id") |>
    mutate(elapsed_s = time_of(run_id, "elapsed_s"), launch_s = time_of(run_id, "launch_s"), run_id = NULL)
  keys <- c("block", cell_columns)
  base <- filter(launches, runtime == study$settings$baseline) |>
    select(-runtime) |>
    distinct(across(all_of(keys)), .keep_all = TRUE) |>
    rename_with(\(name) paste0("base_", name), -all_of(keys))
  inner_join(filter(launches, runtime != study$settings$baseline), base, by = keys)
}

# The unweighted mean of the cells' means, as in a pooled verdict, with a 95% interval.
mean_over_cells <- function(x, cell) {
  groups <- split(x[is.finite(x)], cell[is.finite(x)], drop = TRUE)
  n <- lengths(groups)
  spread <- map_dbl(groups, var) / n
  df <- if (isTRUE(sum(spread) > 0)) sum(spread)^2 / sum(spread^2 / (n - 1)) else Inf
  half <- if (length(n) > 0) qt(0.975, df) * sqrt(sum(spread)) / length(n) else NA_real_
  estimate <- mean(map_dbl(groups, mean))
  tibble(estimate, low = estimate - half, high = estimate + half)
}

cell_key <- function(rows) do.call(paste, rows[cell_columns])

memory_overheads <- function(study) {
  pairs <- filter(paired_resources(study), max_rss_bytes > 0, base_max_rss_bytes > 0)
  pairs$cell <- cell_key(pairs)
  over_cells <- \(x, cell) mean_over_cells(x, cell)$estimate
  summarise(
    pairs,
    baseline_bytes = over_cells(base_max_rss_bytes, cell),
    runtime_bytes = over_cells(max_rss_bytes, cell),
    mean_over_cells(log(max_rss_bytes / base_max_rss_bytes), cell),
    helper_bytes = over_cells(helper_rss_bytes / ranks, cell),
    helper_s = over_cells(helper_cpu_s / ranks, cell),
    .by = c(benchmark, runtime)
  ) |>
    mutate(
      overhead_pct = as_percent(estimate),
      ci_low_pct = as_percent(low),
      ci_high_pct = as_percent(high)
    ) |>
    select(-estimate, -low, -high) |>
    arrange(match(benchmark, study$benchmarks$benchmark), match(runtime, study$runtimes))
}

# Divides each runtime's extra seconds a launch. CPU time is counted for each thread that the baseline kept
# busy, and `blocked` is what remains of the extra run time.
time_parts <- function(study) {
  pairs <- paired_resources(study)
  pairs$cell <- cell_key(pairs)
  mutate(
    pairs,
    threads_busy = pmax(ranks, mean(base_user_s + base_system_s) / mean(base_elapsed_s)),
    .by = cell
  ) |>
    transmute(
      benchmark,
      runtime,
      cell,
      start = launch_s - base_launch_s,
      user = (user_s - base_user_s) / threads_busy,
      system = (system_s - base_system_s) / threads_busy,
      queue = (queue_wait_s - base_queue_wait_s) / ranks,
      blocked = elapsed_s - base_elapsed_s - user - system - coalesce(queue, 0)
    ) |>
    pivot_longer(c(start, user, system, queue, blocked), names_to = "part") |>
    summarise(mean_over_cells(value, cell), .by = c(benchmark, runtime, part)) |>
    filter(!is.na(estimate))
}
