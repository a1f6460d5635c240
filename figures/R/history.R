# Shows overheads over time. `history` is the value of read_history().

history_labels <- function(points) {
  fold_text(
    if_else(
      points$headline,
      points$benchmark_label,
      paste0(points$benchmark_label, ": ", points$metric_label)
    ),
    24
  )
}

# Studies are placed by their dates if all have one and they span some days, and otherwise evenly.
history_axis <- function(studies) {
  times <- as.POSIXct(studies$date, "UTC", format = "%Y-%m-%dT%H:%M:%S")
  if (!anyNA(times) && diff(range(as.numeric(times))) > 2 * 86400) {
    return(list(at = \(study) times[study], scale = scale_x_datetime(NULL, timezone = "UTC")))
  }
  shown <- spread_out(studies$study, if (max(nchar(basename(studies$folder))) <= 6) 5 else 3)
  list(
    at = identity,
    scale = scale_x_continuous(
      NULL,
      shown,
      labels = clip_text(basename(studies$folder[shown]), 12),
      expand = expansion(0.12)
    )
  )
}

plot_history <- function(points, history, style) {
  axis <- history_axis(history$studies)
  points <- mutate(with_log_ratios(points), time = axis$at(study), level = log_ratio(level_pct))
  marks <- inner_join(
    points,
    history$changes[c("study", "benchmark", "metric", "runtime", "change_pct", "number")],
    by = c("study", "benchmark", "metric", "runtime")
  )
  # One very wide interval would flatten the rest, so it runs off the panel.
  points <- mutate(
    points,
    low = if_else(low < min(estimate) - 0.3, -Inf, low),
    high = if_else(high > max(estimate) + 0.3, Inf, high),
    .by = panel
  )
  ggplot(points, aes(time, estimate)) +
    geom_hline(yintercept = 0, colour = faint_ink, linewidth = 0.35) +
    geom_vline(aes(xintercept = time), marks, colour = "#b3261e", linetype = "22", linewidth = 0.45) +
    geom_linerange(aes(ymin = low, ymax = high), colour = style$colour, alpha = 0.35, na.rm = TRUE) +
    geom_point(colour = style$colour, size = if (nrow(history$studies) > 30) 0.7 else 1.6) +
    geom_step(
      aes(y = level, group = period),
      filter(points, sum(!is.na(level)) > 1, .by = c(panel, period)),
      colour = ink,
      linewidth = 0.45,
      na.rm = TRUE
    ) +
    geom_label(aes(y = Inf, label = number), marks, colour = "#b3261e", size = 2.6, vjust = 1.1) +
    facet_wrap(~panel, ncol = 3, scales = "free_y") +
    axis$scale +
    overhead_scale(scale_y_continuous, 4, expand = expansion(c(0.05, 0.2))) +
    labs(
      title = style$label,
      y = fold_text(overhead_title(history$settings$baseline), 28),
      caption = "Bars: 95% intervals. Line: the level. Dashed: a change, with its number."
    ) +
    theme_study()
}

# Changes of one runtime in one study share a number.
numbered_changes <- function(history) {
  mutate(history$changes, number = as.integer(fct_inorder(paste(study, runtime))))
}

history_figures <- function(history) {
  history$changes <- numbered_changes(history)
  points <- arrange(history$points, control, !headline)
  points$panel <- fct_inorder(make.unique(unique(history_labels(points)))[match(
    history_labels(points),
    unique(history_labels(points))
  )])
  runtimes <- unique(points$runtime)
  styles <- runtime_styles(runtimes, history$settings$baseline, points$runtime[points$control])
  list_c(unname(imap(file_stems(runtimes), function(stem, name) {
    paginate(points[points$runtime == name, ], 12, function(rows, suffix, remark) {
      figure(
        paste0("history-", stem, suffix),
        "history",
        plot_history(rows, history, styles[styles$runtime == name, ]),
        1.2 + 1.6 * ceiling(n_distinct(rows$panel) / 3),
        paste0("The overhead of ", name, " over time.", remark),
        paste0(
          "Overheads of ",
          name,
          " range from ",
          show_interval(min(rows$overhead_pct), max(rows$overhead_pct)),
          "."
        )
      )
    })
  })))
}

history_table <- function(history) {
  rows <- numbered_changes(history)
  study_table(
    "history_changes",
    "history",
    "The changes that hold after correction. Each is listed at the first study that shows it.",
    bind_cols(
      tibble(
        `No.` = format_whole(rows$number),
        Study = rows$folder,
        Benchmark = rows$benchmark,
        Metric = rows$metric
      ),
      change_text(rows)
    ),
    history$changes
  )
}

history_points <- function(history) {
  events <- summarise(
    numbered_changes(history),
    text = paste0(
      "Its overhead ",
      in_a_row(paste0(
        if_else(verdict == "slower", "grew", "shrank"), " on ", benchmark, " ", metric, " (from ",
        show_interval(old_overhead_pct, new_overhead_pct), ")"
      ), 4),
      ". What differs: ",
      str_replace(differences[1], "^$", "nothing that was recorded"),
      "."
    ),
    .by = c(number, runtime, folder, date)
  )
  swings <- history$swings
  periods <- history$points |>
    filter(n_distinct(period) > 1, .by = c(benchmark, metric, runtime, method)) |>
    pull(benchmark) |>
    unique()
  methods <- history$methods
  point <- \(lead, ...) tibble(lead, text = paste0(...))
  bind_rows(
    with(
      events,
      point(
        paste0(
          number,
          ". ",
          runtime,
          " in ",
          folder,
          note_if(!is.na(date), paste0(" (", str_sub(date, 1, 10), ")")),
          ":",
          recycle0 = TRUE
        ),
        text
      )
    ),
    if (nrow(events) == 0) {
      point(
        "No change",
        "holds after correction, in ",
        how_many(nrow(history$studies), "study", "studies"),
        ".", note_if(nrow(history$studies) == 1, " Name at least two folders.")
      )
    },
    if (nrow(methods) > 0) {
      point(
        paste0("Another method from ", history$studies$folder[methods$study], " on:"),
        "What changed there is ", methods$text, ". Overheads before and after it are not compared."
      )
    },
    if (length(periods) > 0) {
      point("Not compared:", "Some neighbouring studies share no cell of ", in_a_row(periods), ".")
    },
    if (nrow(swings) > 0) {
      point(
        "Swing between days:",
        in_a_row(paste0(swings$runtime, " ", show_percent(swings$swing_pct, signed = FALSE))),
        ". The tests allowed for that, and for at least ",
        show_fraction(history$swing),
        " (--swing)."
      )
    }
  )
}
