# Follows each runtime's overhead through many studies, and finds where it changed.

history_cells <- function(study, metrics) {
  is_needed <- is_wanted(mark_headlines(study$measurements, study$benchmarks), metrics)
  if ("headline" %in% metrics) {
    is_needed <- is_needed | !study$measurements$benchmark %in% study$measurements$benchmark[is_needed]
  }
  study$measurements <- study$measurements[is_needed, ]
  cells <- filter(cell_overheads(study), !is.na(estimate))
  tibble(
    with_totals(cells, cells$stalls)[c(
      cell_columns,
      "metric",
      "runtime",
      "headline",
      "one_launch",
      "estimate",
      "se",
      "df"
    )],
    control = runtime %in% study$settings$control,
    benchmark_label = study$benchmarks$label[match(benchmark, study$benchmarks$benchmark)],
    metric_label = study$metrics$label[match(metric, study$metrics$metric)]
  )
}

# A cell that is missing from one study must not move that study's mean. So each cell's usual distance from
# the mean is taken out first. A study begins a new `period` if it shares no cell with the one before, or if
# another `method` measured it.
level_cells <- function(cells) {
  cells$cell <- group_numbers(cells, c(cell_columns, "metric", "runtime", "method"))
  periods <- summarise(cells, own = list(cell), .by = all_of(c(series_columns, "study"))) |>
    arrange(study) |>
    mutate(period = cumsum(!map2_lgl(own, lag(own), \(a, b) any(a %in% b))), .by = all_of(series_columns))
  cells <- left_join(cells, select(periods, -own), by = c(series_columns, "study"))
  mean_by <- function(columns) {
    id <- group_numbers(cells, columns)
    \(x) (c(rowsum(x, id)) / tabulate(id))[id]
  }
  of_study <- mean_by(c(series_columns, "study"))
  of_cell <- mean_by(c("cell", "period"))
  distance <- 0
  for (step in 1:50) {
    distance <- of_cell(cells$estimate - of_study(cells$estimate - distance))
  }
  of_period <- mean_by(c(series_columns, "period"))
  once <- !duplicated(cells[c("cell", "period")])
  mutate(cells, estimate = estimate - distance + of_period(distance * once) / of_period(as.numeric(once)))
}

series_steps <- function(points, family, settings, swing) {
  tested <- which(!is.na(points$se))
  points$level <- points$measured <- NA_real_
  if (length(tested) < 2) {
    return(list(points = points))
  }
  found <- with(
    points[tested, ],
    find_steps(estimate, se, df, day_variance(metric[1], swing), family, settings$alpha)
  )
  points$level[tested] <- found$level
  points$measured <- found$measured
  at <- found$steps$at
  steps <- tibble(
    points[tested[at], c("study", series_columns, "control")],
    since = points$study[tested[at - 1]],
    as_tibble(found$steps[-1])
  )
  list(points = points, steps = steps)
}

no_steps <- tibble(
  study = integer(),
  benchmark = character(),
  metric = character(),
  runtime = character(),
  control = logical(),
  since = integer(),
  before = numeric(),
  after = numeric(),
  se = numeric(),
  p_adjusted = numeric()
)

study_history <- function(cells, settings, swing = NULL, differences = NULL) {
  swing <- first_given(swing, usual_swing)
  methods <- method_changes(differences)
  cells$method <- findInterval(cells$study, methods$study) + 1L
  by <- c("study", series_columns, "period", "control", "benchmark_label", "metric_label", "method")
  points <- arrange(mean_of_cells(level_cells(cells), by), study)
  series <- unname(split(points, group_numbers(points, c(series_columns, "period"))))
  families <- table(map_chr(series, \(one) one$runtime[1]))
  found <- map(series, \(one) series_steps(one, families[[one$runtime[1]]], settings, swing))
  points <- bind_rows(map(found, "points")) |>
    arrange(study, match(benchmark, .env$cells$benchmark), match(runtime, .env$cells$runtime)) |>
    mutate(
      overhead_pct = as_percent(estimate),
      ci_low_pct = as_percent(estimate - qt(0.975, df) * se),
      ci_high_pct = as_percent(estimate + qt(0.975, df) * se),
      level_pct = as_percent(level)
    )
  changes <- arrange(bind_rows(no_steps, map(found, "steps")), study, control, runtime) |>
    mutate(
      change_pct = as_percent(after - before),
      ci_low_pct = as_percent(after - before - qnorm(0.975) * se),
      ci_high_pct = as_percent(after - before + qnorm(0.975) * se),
      verdict = if_else(after > before, "slower", "faster"),
      old_overhead_pct = as_percent(before),
      new_overhead_pct = as_percent(after)
    )
  changes$differences <- differences_beside(changes, differences, settings$baseline)
  swings <- filter(points, !is.na(measured), !metric %in% start_up_metrics) |>
    summarise(swing_pct = as_percent(sqrt(mean(measured) / 2)), .by = runtime)
  list(
    points = relocate(
      select(points, -one_launch, -estimate, -se, -df, -level, -measured), method,
      .after = last_col()
    ),
    methods = methods,
    changes = select(changes, -before, -after, -se),
    swings = swings,
    swing = swing,
    settings = settings
  )
}

# `study` is the latest of the request's studies.
read_history <- function(study, request_file) {
  request <- read_request(request_file)
  studies <- rowid_to_column(as_tibble(request$studies), "study")
  cells <- bind_rows(map_in_two(studies$study, function(number) {
    read_like(study, studies$dir[number], studies$measurements[number]) |>
      history_cells(first_given(request$metrics, c("headline", "launch_s"))) |>
      mutate(study = number)
  }))
  if (nrow(cells) == 0) {
    stop_input("no folder has a runtime that can be compared with ", study$settings$baseline, ".")
  }
  history <- study_history(cells, study$settings, request$swing, request$differences)
  studies <- transmute(studies, study, folder = label, date = as.character(date))
  history <- modify_at(history, c("points", "changes"), \(table) right_join(studies, table, by = "study"))
  c(history, list(studies = studies))
}
