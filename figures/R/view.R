# Prepares a study and its analysis for display, with labels, readable units and facts from the plan.

shown_units <- tibble(unit = c("Tflop/s", "us"), shown = c("Gflop/s", "\u00b5s"), factor = c(1000, 1))

first_round_metric <- "first_round_s"
startup_metrics <- c("launch_s", first_round_metric)

# Drops the start-up costs, which are shown apart, unless one of them is what the benchmark measures.
own_results <- function(rows) filter(rows, !metric %in% startup_metrics | headline)

# A metric whose label ends in "per rank" is also shown per node.
shown_metrics <- function(metrics) {
  found <- match(metrics$unit, shown_units$unit)
  metrics |>
    mutate(
      metric_label = one_line(label),
      shown_unit = one_line(coalesce(shown_units$shown[found], unit)),
      factor = coalesce(shown_units$factor[found], 1),
      per_rank = str_ends(metric_label, " per rank")
    ) |>
    select(metric, metric_label, shown_unit, factor, better, per_rank)
}

# One row per cell, in study order.
shown_cells <- function(study) {
  marks <- study$plan |>
    summarise(
      overcommitted = any(overcommitted, na.rm = TRUE), also = first(also), .by = all_of(cell_columns)
    )
  tables <- study[c("measurements", "described", "plan", "runs")]
  cells <- distinct(bind_rows(map(tables, \(table) table[cell_columns]))) |>
    left_join(marks, by = cell_columns) |>
    left_join(select(study$benchmarks, benchmark, size_unit), by = "benchmark") |>
    mutate(
      overcommitted = coalesce(overcommitted, FALSE),
      planned = !is.na(also),
      also = coalesce(also, ""),
      placed = coalesce(ranks == as.numeric(nodes) * ppn, FALSE),
      size_text = show_size(size, size_unit)
    ) |>
    arrange(match(benchmark, study$benchmarks$benchmark), across(all_of(cell_columns[-1])))
  mutate(cells, cell = row_number(), cell_text = show_cell(cells))
}

# Adds labels to any table of the study or the analysis, and turns its values into the unit shown.
labelled <- function(table, view) {
  if (all(cell_columns %in% names(table))) table <- left_join(table, view$cells, by = cell_columns)
  table$benchmark_label <- view$benchmarks$label[match(table$benchmark, view$benchmarks$benchmark)]
  left_join(table, view$metrics, by = "metric") |>
    mutate(across(any_of(c("value", "baseline_mean", "runtime_mean", "runtime_estimate")), \(x) x * factor))
}

# Adds the text of each pooled row's worst cell, or "" where it has only one.
with_worst_labels <- function(summary, cells) {
  worst <- set_names(summary[c("benchmark", paste0("worst_", cell_columns[-1]))], cell_columns)
  text <- left_join(worst, cells, by = cell_columns)$cell_text
  mutate(summary, worst_cell = note_if(!is.na(worst_pct), clip_text(str_remove(text, dagger), 100)))
}

# Every figure and table is built from this list. The steps of `isolation` take further analyses.
study_view <- function(study, analysis, isolation = TRUE, labels = NULL) {
  settings <- study$settings
  labels <- runtime_labels(study, labels)
  cells <- shown_cells(study)
  view <- list(
    study = study,
    analysis = analysis,
    settings = settings,
    kept = new.env(),
    labels = labels,
    styles = runtime_styles(study$runtimes, settings$baseline, settings$control, unname(labels)),
    cells = cells,
    metrics = shown_metrics(study$metrics),
    benchmarks = filter(study$benchmarks, benchmark %in% cells$benchmark) |>
      mutate(label = make.unique(one_line(label), sep = " #"))
  )
  view$launches <- labelled(of_one_kind(study$measurements, study$runs), view) |>
    mutate(headline = metric == view$benchmarks$headline[match(benchmark, view$benchmarks$benchmark)])
  view$described <- labelled(study$described, view)
  view$standings <- confounder_standings(view)
  shown <- \(rows) labelled(with_open_confounders(rows, view$standings), view)
  view$comparisons <- shown(analysis$comparisons)
  view$summary <- with_worst_labels(shown(analysis$summary), cells)
  if (isolation) view <- c(view, isolation_steps(view))
  view
}

# Returns the benchmarks of `rows` as a factor, with labels that `shorten` has cut to fit.
benchmark_factor <- function(rows, shorten) {
  kinds <- distinct(rows, benchmark, benchmark_label)
  factor(rows$benchmark, kinds$benchmark, make.unique(shorten(kinds$benchmark_label), sep = " #"))
}

# If several threading modes give the same cell, it ran only once. This repeats its rows for each mode.
under_each_threading <- function(rows) {
  shared <- filter(rows, nzchar(also)) |>
    separate_longer_delim(also, ";") |>
    filter(str_trim(also) != threading) |>
    mutate(threading = str_trim(also))
  bind_rows(rows, shared)
}

per_node <- function(launches) {
  filter(launches, per_rank, placed) |>
    mutate(value = value * ppn, metric_label = str_replace(metric_label, "rank$", "node"))
}

# Turns a JSON array of objects from the manifest into a table of text, with "" for a missing field.
records <- function(entries, fields) {
  text <- function(entry, field) one_line(paste(unlist(as.list(entry)[[field]]), collapse = " "))
  as_tibble(map(set_names(fields), \(field) unname(map_chr(entries, text, field))))
}

# Compares each runtime that isolates one setting with the runtime that it extends. If that runtime is not in
# the study, the baseline takes its place.
isolation_steps <- function(view) {
  study <- view$study
  baseline <- study$settings$baseline
  steps <- records(study$manifest[["runtimes"]], c("name", "isolates", "extends")) |>
    filter(nzchar(isolates), name %in% study$runtimes, name != baseline) |>
    mutate(parent = if_else(extends %in% study$runtimes & extends != name, extends, baseline)) |>
    select(runtime = name, isolates, parent)
  tables <- c(isolation = "summary", isolation_cells = "comparisons")
  against <- function(parent) {
    if (parent == baseline) {
      return(view[tables])
    }
    study$runtimes <- c(parent, steps$runtime[steps$parent == parent])
    study$measurements <- filter(study$measurements, runtime %in% study$runtimes)
    study$settings$baseline <- parent
    map(analyse(study)[tables], labelled, view)
  }
  analyses <- map(unique(steps$parent), against)
  map(tables, function(table) {
    bind_rows(view[[table]][0, ], map(analyses, table)) |>
      inner_join(steps, by = c("runtime", baseline = "parent")) |>
      arrange(match(benchmark, view$benchmarks$benchmark), match(runtime, study$runtimes))
  })
}
