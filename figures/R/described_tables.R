# Builds the tables of metrics that only some runtimes have.

# If the study has a benchmark that measures launch cost, the launch cost comes from that benchmark alone.
setup_table <- function(view) {
  setups <- filter(view$described, metric == setup_metric)
  networks <- records(view$study$manifest[["runtimes"]], c("name", "network"))
  if (nrow(setups) == 0) {
    return(NULL)
  }
  launches <- filter(view$launches, metric == "launch_s") |> filter(headline | !any(headline))
  rows <- tibble(runtime = view$study$runtimes) |>
    mutate(network = coalesce(networks$network[match(runtime, networks$name)], "")) |>
    left_join(by = "runtime", summarise(
      setups,
      jobs = n(), setup_mean_s = mean(value), setup_least_s = min(value), setup_most_s = max(value),
      .by = runtime
    )) |>
    left_join(summarise(launches, launches = n(), launch_mean_s = mean(value), .by = runtime), by = "runtime")
  range <- paste(show_number(rows$setup_least_s), "to", show_number(rows$setup_most_s))
  study_table(
    "network-setup", "launch",
    paste0(
      "The time to set up a private network, paid once per job, beside the cost of each launch",
      if (any(launches$headline)) paste(" in the benchmark", in_a_row(unique(launches$benchmark_label))),
      ". Both are means over all node counts. Set-up time is not part of any overhead or verdict."
    ),
    tibble(
      Runtime = rows$runtime, Network = rows$network, Jobs = show_count(rows$jobs),
      `Set-up (s)` = show_number(rows$setup_mean_s), `Range (s)` = note_if(rows$jobs > 1, range),
      Launches = show_count(rows$launches), `Launch cost (s)` = show_number(rows$launch_mean_s)
    ),
    rows
  )
}

# The message size in a name such as cipher_GBs_1024B, and NA for any other metric.
cipher_bytes <- function(metric) as.numeric(str_match(metric, paste0("^", cipher_metric, "_(\\d+)B$"))[, 2])

cipher_table <- function(view) {
  rows <- mutate(cipher_speeds(view), size = bytes)
  if (nrow(rows) == 0) {
    return(NULL)
  }
  rows <- arrange(rows, size, match(runtime, view$study$runtimes)) |>
    summarise(
      launches = n(), median = median(value), least = min(value), most = max(value),
      .by = c(runtime, size, shown_unit)
    ) |>
    rename(unit = shown_unit)
  shown <- tibble(Runtime = rows$runtime, size = show_bytes(rows$size), median = show_number(rows$median))
  study_table(
    "cipher-by-size", "described",
    paste0(
      "The throughput of each runtime's cipher library by message size, in ", rows$unit[1], ". One core",
      " encrypts a message and then decrypts it, with no network. Each figure is a median over launches."
    ),
    pivot_wider(shown, names_from = "size", values_from = "median", values_fill = ""),
    rows
  )
}

described_table <- function(view) c(other_metrics_table(view), cipher_table(view))

other_metrics_table <- function(view) {
  rows <- filter(view$described, metric != setup_metric, !is_step(metric), is.na(cipher_bytes(metric))) |>
    filter(!metric %in% names(cold_step_fills))
  if (nrow(rows) == 0) {
    return(NULL)
  }
  # A cipher's speed is the same whatever ran before it. Any other metric may depend on its cell.
  rows <- arrange(rows, match(metric, view$metrics$metric), cell, match(runtime, view$study$runtimes)) |>
    mutate(cell = if_else(metric == cipher_metric, "", join_words(benchmark_label, cell_text))) |>
    summarise(
      launches = n(), median = median(value), least = min(value), most = max(value),
      .by = c(metric, metric_label, cell, runtime, shown_unit)
    )
  study_table(
    "described", "described", "Metrics that are described and not compared.",
    tibble(
      Metric = rows$metric_label, Cell = rows$cell, Runtime = rows$runtime,
      Launches = show_count(rows$launches), Median = show_number(rows$median),
      Least = show_number(rows$least), Most = show_number(rows$most), Unit = rows$shown_unit
    ),
    rename(rows, label = metric_label, unit = shown_unit),
    folded = nrow(rows) > 24
  )
}
