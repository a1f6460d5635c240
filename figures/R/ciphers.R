# Shows what encryption inside MPI costs beside the model of Naser et al.: a transfer takes
# 1 + (the network's rate / the cipher's rate) times as long, if nothing overlaps.

many_pairs <- "^(multipair|osu-mbw-mr)"

model_key <- paste(
  "Dashed lines are the model of Naser et al.: the time grows by the plain rate over the cipher's, with a",
  "core for each rank. Pipelining beats it, and it leaves out the cost of a call."
)

cipher_speeds <- function(view) filter(mutate(view$described, bytes = cipher_bytes(metric)), !is.na(bytes))

cipher_speed_figure <- function(view) {
  rows <- filter(cipher_speeds(view), value > 0)
  if (nrow(rows) > 0) {
    rows <- mutate(
      rows,
      x = bytes, metric = cipher_metric, metric_label = "Cipher throughput", overcommitted = FALSE,
      panel = "One core encrypts a message and then decrypts it"
    )
    title <- "The cipher's speed against message size"
    figure(
      "cipher-speed", "described", plot_metrics(rows, view$styles, "Message size", show_bytes, log = TRUE),
      3.2 + top_height(rows, view$styles), paste0(title, ". ", launch_key),
      paste0(title, ". ", describe_values(rows))
    )
  }
}

# For each runtime, the nearest one of those it extends that was measured and has no cipher, or the baseline.
plain_runtimes <- function(runtimes, view) {
  known <- records(view$study$manifest[["runtimes"]], c("name", "extends"))
  plain <- setdiff(view$launches$runtime, cipher_speeds(view)$runtime)
  found <- runtimes
  for (step in seq_len(nrow(known))) {
    found <- if_else(found %in% plain, found, known$extends[match(found, known$name)])
  }
  if_else(found %in% plain, found, view$settings$baseline)
}

# The cipher's speed in MB/s at each size, between the measured sizes on logarithmic scales.
cipher_rate <- function(speeds, sizes) {
  known <- summarise(speeds, rate = median(value * bytes_a_second[shown_unit]) / 1e6, .by = bytes)
  if (nrow(known) == 1) {
    return(rep(known$rate, length(sizes)))
  }
  exp(stats::approx(log(known$bytes), log(known$rate), log(sizes), rule = 2)$y)
}

# Launches that measured a rate between pairs of ranks on different nodes.
pair_rates <- function(view) {
  view$launches |>
    filter(metric == "bandwidth_MBs", size_unit == "bytes", size > 0, value > 0, nodes > 1) |>
    filter(ranks == 2 | str_detect(benchmark, many_pairs)) |>
    mutate(pairs = ranks / 2)
}

# A row for each cell and encrypting runtime, with the slowdown as measured and as the model has it.
cipher_model <- function(view) {
  speeds <- filter(cipher_speeds(view), value > 0, shown_unit %in% names(bytes_a_second))
  rates <- pair_rates(view) |>
    summarise(
      rate = exp(mean(log(value))),
      .by = c(cell, benchmark, benchmark_label, cell_text, nodes, threads, size, pairs, runtime)
    )
  filter(rates, runtime %in% speeds$runtime) |>
    mutate(plain = plain_runtimes(runtime, view)) |>
    inner_join(select(rates, cell, plain = runtime, plain_rate = rate), by = c("cell", "plain")) |>
    filter(plain != runtime) |>
    mutate(
      cipher = if (n() > 0) cipher_rate(speeds[speeds$runtime == runtime[1], ], size) else 0, .by = runtime
    ) |>
    mutate(measured = plain_rate / rate, modelled = 1 + plain_rate / (pairs * cipher)) |>
    arrange(cell, match(runtime, view$study$runtimes))
}

cipher_model_table <- function(view) {
  rows <- cipher_model(view)
  study_table(
    "cipher-model", "described",
    paste(
      "How many times as long an encrypted transfer takes as a plain one, from geometric means, beside the",
      "model of Naser et al.: 1 + the plain rate over the cipher's on all pairs. Rates are in MB/s.",
      "These ratios are descriptive; each benchmark's comparisons have the intervals."
    ),
    tibble(
      Cell = join_words(rows$benchmark_label, rows$cell_text), Runtime = rows$runtime,
      `Plain rate` = show_number(rows$plain_rate), `Cipher, a pair` = show_number(rows$cipher),
      Measured = show_number(rows$measured), Model = show_number(rows$modelled)
    ),
    select(rows, -cell, -benchmark_label, -cell_text),
    folded = nrow(rows) > 24
  )
}

# `lines` has the model's `value` at each `x`, for the panels of `rows`.
model_figure <- function(rows, lines, view, name, title, titles, label = show_count, log = FALSE) {
  paginate(rows, 4, most_pages = 2, function(page, suffix, remark) {
    page$scale_group <- page$panel
    axis <- count_axis(page$x, 6, label, log)
    shown <- inner_join(lines, distinct(page, cell, panel), by = "cell") |> mutate(place = axis$at(x))
    plot <- launch_layers(page, view$styles, axis) +
      geom_line(aes(group = runtime), shown, linetype = "22", linewidth = 0.5, show.legend = FALSE) +
      facet_wrap(~panel, ncol = 2, scales = "free_y") +
      labs(x = titles[1], y = titles[2])
    plot <- plot + labs(caption = paste("Dashed lines are the model.", plot$labels$caption))
    figure(
      paste0(name, suffix), "described", plot,
      0.8 + top_height(page, view$styles) + 2.6 * ceiling(n_distinct(page$panel) / 2),
      paste0(title, ". ", launch_key, " ", model_key, remark), paste0(title, ". ", describe_values(page))
    )
  })
}

slowdown_figures <- function(view, model) {
  rows <- pair_rates(view) |>
    inner_join(select(model, cell, runtime, plain_rate), by = c("cell", "runtime")) |>
    filter(pairs == 1) |>
    filter(n_distinct(size) > 1, .by = c(benchmark, threads)) |>
    mutate(x = size, value = plain_rate / value, metric_label = "Slowdown", shown_unit = "") |>
    with_panels(c("benchmark", "threads"), function(kinds) {
      lines_of(kinds$benchmark_label, paste("one pair,", how_many(kinds$threads, "thread")))
    })
  model_figure(
    rows, mutate(model, x = size, value = modelled), view, "cipher-slowdown",
    "The slowdown by encryption against message size", c("Message size", "Times as long as plain"),
    show_bytes, TRUE
  )
}

pairs_figures <- function(view, model) {
  layout <- c("benchmark", "size", "nodes", "threads")
  rows <- filter(pair_rates(view), cell %in% model$cell) |>
    filter(n_distinct(pairs) > 1, .by = all_of(layout)) |>
    mutate(x = pairs) |>
    with_panels(layout, function(kinds) {
      lines_of(
        join_words(kinds$benchmark_label, kinds$size_text),
        join_words(how_many(kinds$nodes, "node"), how_many(kinds$threads, "thread"))
      )
    })
  model_figure(
    rows, mutate(model, x = pairs, value = plain_rate / modelled), view, "cipher-pairs",
    "Throughput against pairs of ranks", c("Pairs", "All pairs together (MB/s, higher is better)")
  )
}

cipher_figures <- function(view) {
  model <- cipher_model(view)
  c(
    cipher_speed_figure(view),
    if (nrow(model) > 0) c(slowdown_figures(view, model), pairs_figures(view, model))
  )
}
