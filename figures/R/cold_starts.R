# Says, draws and lists what a cold start takes, and from what job length that no longer matters.

# In the order in which they run.
cold_step_fills <- c(
  cold_step_pull_s = "#0072B2", cold_step_convert_s = "#D55E00", cold_step_copy_s = "#56B4E9",
  cold_step_unpack_s = "#E69F00", cold_step_mount_s = "#882255", cold_step_start_s = "#9aa3af",
  cold_step_load_s = "#009E73"
)

cold_benchmarks <- function(view) unique(view$launches$benchmark[view$launches$metric %in% start_metrics])

# The mean of each step. A launch without a step, as where no node had to unpack, counts as 0 for it.
cold_steps <- function(view) {
  bind_rows(view$launches, view$described) |>
    filter(metric %in% names(cold_step_fills)) |>
    mutate(launches = n_distinct(run_id), .by = c(cell, runtime)) |>
    summarise(
      value = sum(value) / first(launches),
      .by = c(benchmark, cell, cell_text, runtime, metric, metric_label)
    ) |>
    arrange(cell, match(runtime, view$study$runtimes), match(metric, names(cold_step_fills)))
}

# Each runtime's costliest cell of each benchmark, cold and warm.
worst_starts <- function(view) {
  labelled(start_up_costs(view$study), view) |>
    slice_max(job_s, by = c(runtime, benchmark, metric), with_ties = FALSE) |>
    arrange(match(benchmark, view$benchmarks$benchmark))
}

# Rounds up to two digits, so that a claim about longer jobs stays true.
show_job_length <- function(seconds) {
  kind <- findInterval(seconds, c(100, 6000)) + 1
  count <- pmax(seconds / c(1, 60, 3600)[kind], 1)
  step <- 10^pmax(floor(log10(count)) - 1, -(kind > 1))
  paste(plain_numbers(ceiling(count / step - 1e-9) * step), c("s", "min", "h")[kind], recycle0 = TRUE)
}

from_length <- function(rows) paste0("from ", note_if(rows$blocks < 2, "about "), show_job_length(rows$job_s))

# Names the step that makes up over half of what the runtime adds in each of these cells, if one does.
chief_steps <- function(rows, view) {
  steps <- cold_steps(view)
  base <- filter(steps, runtime == view$settings$baseline) |> select(cell, metric, baseline_value = value)
  chief <- left_join(steps, base, by = c("cell", "metric")) |>
    mutate(value = value - coalesce(baseline_value, 0)) |>
    slice_max(value, by = c(cell, runtime), with_ties = FALSE)
  found <- left_join(rows[c("cell", "runtime")], chief, by = c("cell", "runtime"))
  is_chief <- coalesce(rows$extra_s > 0 & found$value > rows$extra_s / 2, FALSE)
  note_if(is_chief, paste(", mostly to", tolower(found$metric_label)))
}

cold_start_claims <- function(view, name) {
  own <- filter(worst_starts(view), runtime == name)
  cold <- filter(own, metric == start_metrics[["cold"]])
  warm <- slice_max(filter(own, metric == start_metrics[["warm"]]), job_s, with_ties = FALSE)
  if (nrow(cold) == 0) {
    return(NULL)
  }
  extra <- paste0(if_else(cold$extra_s < 0, "\u2212", "+"), plain_numbers(signif(abs(cold$extra_s), 2)), " s")
  high <- signif(cold$extra_high_s, 2)
  is_higher <- coalesce(high > pmax(signif(cold$extra_s, 2), 0), FALSE)
  extra <- paste0(extra, note_if(is_higher, paste0(" and at most ", plain_numbers(high), " s")))
  where <- join_words(short_label(cold), cold$size_text, sep = " at ")
  lengths <- paste0(from_length(cold), " on ", where, " (", extra, chief_steps(cold, view), ")")
  share <- show_fraction(start_up_share)
  c(
    paste("starts cold in under", share, "of a job", in_a_row(lengths, most_named)),
    claim_if(warm, "starts warm in under ", share, " ", from_length(warm))
  )
}

# Seconds say more of a start than a ratio does. Where nothing else was measured, they replace other claims.
with_cold_starts <- function(said, view, name, entries) {
  claims <- if (!name %in% view$settings$control) cold_start_claims(view, name)
  if (is.null(claims)) {
    said
  } else if (all(entries$benchmark %in% cold_benchmarks(view))) {
    untested <- filter(entries, outcome == "untested", is.na(other_work))
    list(claims = c(claims, untested_claims(untested, filter(coverage(view), runtime == name))))
  } else {
    list(claims = c(said$claims, claims), scope = said$scope)
  }
}

cold_start_key <- function(view) {
  if (length(cold_benchmarks(view)) > 0) {
    "A job length is for the extra seconds in the costliest cell, at their 95% bound."
  }
}

from_the_top <- function(runtimes, styles) factor(runtimes, rev(styles$runtime), rev(styles$label))

plot_cold_steps <- function(steps, warm, styles) {
  rows <- function(table) {
    mutate(table, label = from_the_top(runtime, styles), panel = fct_inorder(cell_text))
  }
  kinds <- distinct(steps, metric, metric_label) |> arrange(match(metric, names(cold_step_fills)))
  steps$metric <- factor(steps$metric, kinds$metric)
  totals <- summarise(steps, value = sum(value), text = show_number(value), .by = c(cell_text, runtime)) |>
    left_join(select(warm, cell_text, runtime, x = value), by = c("cell_text", "runtime")) |>
    mutate(value = pmax(value, x, na.rm = TRUE))
  ggplot(rows(steps), aes(value, label)) +
    geom_col(aes(fill = metric), position = position_stack(reverse = TRUE), width = 0.72) +
    geom_point(aes(shape = "Warm start"), rows(warm), fill = "white", colour = ink, size = 1.9) +
    geom_text(aes(label = text), rows(totals), hjust = -0.3, size = 2.8, colour = ink) +
    facet_wrap(~panel, ncol = 2) +
    scale_fill_manual(values = cold_step_fills, labels = kinds$metric_label) +
    guides(fill = guide_legend(nrow = 1, order = 1)) +
    scale_shape_manual(values = 23) +
    scale_x_continuous(labels = plain_numbers, expand = expansion(c(0.01, 0.14))) +
    labs(x = "Seconds from asking for the container (lower is better)", y = NULL) +
    theme_study() +
    theme(legend.box = "horizontal", panel.grid.major.y = element_blank())
}

cold_step_figures <- function(view, benchmark, stem) {
  steps <- filter(cold_steps(view), benchmark == .env$benchmark)
  warm <- filter(view$launches, metric == start_metrics[["warm"]]) |>
    summarise(value = mean(value), .by = c(cell, cell_text, runtime)) |>
    arrange(cell)
  title <- paste0(view$benchmarks$label[view$benchmarks$benchmark == benchmark], ": each step")
  paginate(steps, 6, by = "cell", function(page, suffix, remark) {
    totals <- summarise(page, value = sum(value), .by = c(cell, runtime))$value
    figure(
      paste0(stem, "-cold-steps", suffix), "cold",
      plot_cold_steps(page, filter(warm, cell %in% page$cell), view$styles),
      1 + ceiling(n_distinct(page$cell) / 2) * (0.4 + 0.24 * n_distinct(page$runtime)),
      paste0(title, ", as means. Each step lasts until the slowest node has ended it.", remark),
      paste0(title, ". They add up to ", show_number(min(totals)), " to ", show_number(max(totals)), " s.")
    )
  })
}

plot_job_lengths <- function(rows, styles) {
  rows$panel <- benchmark_factor(rows, \(label) clip_text(label, 30))
  rows <- mutate(
    rows,
    x = pmax(job_s, 1), label = from_the_top(runtime, styles),
    start = c("Cold start", "Warm start")[match(metric, start_metrics)]
  )
  ticks <- c(`1 s` = 1, `10 s` = 10, `1 min` = 60, `10 min` = 600, `1 h` = 3600, `10 h` = 36000)
  ggplot(rows, aes(x, label, colour = runtime)) +
    geom_line(aes(group = runtime), linewidth = 0.4) +
    geom_point(aes(shape = start), fill = "white", size = 2.4) +
    geom_text(
      aes(label = show_job_length(job_s)), filter(rows, start == "Cold start"),
      vjust = -1, size = 2.8, colour = ink
    ) +
    facet_wrap(~panel, ncol = 3) +
    scale_colour_manual(values = set_names(styles$colour, styles$runtime), guide = "none") +
    scale_shape_manual(values = c(`Cold start` = 16, `Warm start` = 23)) +
    scale_x_log10(breaks = ticks, expand = expansion(0.12)) +
    scale_y_discrete(expand = expansion(add = c(0.5, 0.8))) +
    labs(x = paste("Job length from which start-up is under", show_fraction(start_up_share)), y = NULL) +
    theme_study()
}

job_length_figure <- function(view) {
  rows <- filter(worst_starts(view), !runtime %in% view$settings$control)
  if (nrow(rows) == 0) {
    return(NULL)
  }
  title <- paste(
    "The job length from which what a runtime adds to a start is under", show_fraction(start_up_share)
  )
  figure(
    "job-length", "cold", plot_job_lengths(rows, view$styles),
    0.9 + ceiling(n_distinct(rows$benchmark) / 3) * (0.5 + 0.36 * n_distinct(rows$runtime)),
    paste0(title, ", by its 95% bound in the costliest cell."),
    paste0(title, ": ", paste(show_job_length(range(rows$job_s)), collapse = " to "), ".")
  )
}

cold_start_tables <- function(view) {
  if (length(cold_benchmarks(view)) == 0) {
    return(NULL)
  }
  costs <- labelled(start_up_costs(view$study), view) |>
    arrange(cell, match(runtime, view$study$runtimes), match(metric, start_metrics))
  steps <- cold_steps(view)
  where <- function(rows) {
    label <- view$benchmarks$label[match(rows$benchmark, view$benchmarks$benchmark)]
    tibble(Benchmark = label, Cell = rows$cell_text, Runtime = rows$runtime)
  }
  by_step <- where(steps) |>
    mutate(metric = steps$metric, label = steps$metric_label, value = show_number(steps$value))
  labels <- unique(arrange(by_step, match(metric, names(cold_step_fills)))$label)
  c(
    study_table(
      "job-length", "cold",
      paste0(
        "The seconds that each runtime adds to ", one_line(view$settings$baseline), "'s start, and the ",
        "job length from which their one-sided 95% bound is under ", show_fraction(start_up_share), "."
      ),
      mutate(
        where(costs),
        Start = names(start_metrics)[match(costs$metric, start_metrics)], Blocks = show_count(costs$blocks),
        `Mean (s)` = show_number(costs$mean_s), `Extra (s)` = show_number(costs$extra_s),
        `Bound (s)` = show_number(costs$extra_high_s), `Job length` = str_remove(from_length(costs), "^from ")
      ),
      select(costs, all_of(cell_columns), runtime, metric, blocks, mean_s, extra_s, extra_high_s, job_s),
      folded = TRUE
    ),
    study_table(
      "cold-steps", "cold", "The mean seconds of each step of a cold start.",
      pivot_wider(select(by_step, -metric), names_from = "label", values_from = "value", values_fill = "") |>
        relocate(all_of(labels), .after = "Runtime"),
      left_join(select(steps, cell, runtime, metric, mean_s = value), view$cells, by = "cell") |>
        select(all_of(cell_columns), runtime, metric, mean_s),
      folded = TRUE
    )
  )
}
