# Reduces the analysis to the entries of the answer's table: one result for each runtime and benchmark.

unpooled_mark <- "\u2021"

# The kinds of entry, with the worst news first.
outcome_levels <- c("slower", "inconclusive", "untested", "equivalent", "faster")

with_outcome <- function(rows) mutate(rows, outcome = if_else(is.na(ci_high_pct), "untested", verdict))

# A slower result is as bad as its estimate, and any other is as bad as the upper end of its interval.
worst_first <- function(rows) {
  cost <- if_else(rows$outcome == "slower", rows$overhead_pct, coalesce(rows$ci_high_pct, rows$overhead_pct))
  rows[order(match(rows$outcome, outcome_levels), -cost), ]
}

# The runtimes that the answer covers, with the control last. Without the baseline there are none.
answered_runtimes <- function(view) {
  names <- intersect(view$study$runtimes, view$comparisons$runtime)
  if (!view$settings$baseline %in% view$launches$runtime) names <- character()
  names[order(names %in% view$settings$control)]
}

# A benchmark that has no pooled result is represented by its worst single comparison that could be tested.
answer_entries <- function(view) {
  key <- c("runtime", "benchmark")
  single <- worst_first(with_outcome(unpooled_singles(view$summary, view$comparisons))) |>
    arrange(outcome == "untested") |>
    distinct(runtime, benchmark, .keep_all = TRUE)
  runtimes <- answered_runtimes(view)
  other_work <- filter(view$study$runs, cause == "other-work") |>
    distinct(runtime, benchmark, .keep_all = TRUE) |>
    select(all_of(key), other_work = reason)
  bind_rows(mutate(with_outcome(view$summary), pooled = TRUE), mutate(single, pooled = FALSE)) |>
    filter(runtime %in% runtimes) |>
    left_join(other_work, by = key) |>
    mutate(
      # Among the many single comparisons, some look like stalls by chance.
      stalls = pooled & verdict == "inconclusive" &
        (doubt %in% "stalls" | (judged_by %in% "total" & total_pct > typical_pct)),
      rounds_seen = coalesce(rounds_seen, 0),
      is_typical_bound = view$settings$released_method & judged_by %in% "typical"
    ) |>
    arrange(match(runtime, runtimes), match(benchmark, view$benchmarks$benchmark)) |>
    select(-control, -margin, -baseline)
}

# Counts each runtime's `cells`, and how many of them are `untested` because no interval covers them.
coverage <- function(view) {
  pooled <- filter(view$summary, !is.na(ci_high_pct))
  single <- unpooled_singles(view$summary, view$comparisons) |>
    summarise(cells = all(!is.na(ci_high_pct)), .by = c(runtime, cell))
  tested <- count(bind_rows(pooled, single), runtime, wt = cells, name = "tested")
  summarise(view$comparisons, cells = n_distinct(cell), .by = runtime) |>
    left_join(tested, by = "runtime") |>
    transmute(runtime, cells, untested = cells - coalesce(tested, 0L))
}

# Lists the `runtimes` and the `benchmarks` with the worst news first. A stall or a slower single comparison
# counts as `slower`, as does other work. The control says nothing about the ranking of benchmarks, and it
# comes second among the runtimes, because the others cannot be judged without it.
by_concern <- function(view, entries) {
  control <- intersect(view$settings$control, entries$runtime)
  rows <- mutate(entries, outcome = if_else(stalls | !is.na(other_work), "slower", outcome)) |>
    bind_rows(with_outcome(semi_join(slower_singles(view$comparisons), entries, by = "runtime"))) |>
    worst_first() |>
    arrange(runtime %in% control)
  others <- setdiff(c(rows$runtime, answered_runtimes(view)), control)
  list(
    runtimes = c(head(others, 1), control, others[-1]),
    benchmarks = intersect(rows$benchmark, entries$benchmark),
    slower = setdiff(rows$runtime[rows$verdict == "slower"], control)
  )
}

with_shown_unit <- function(value, unit) note_if(!is.na(value), str_trim(paste(show_number(value), unit)))

# The baseline's value on each benchmark of a grid. Runtimes that ran in other cells or blocks each have their
# own, and it is then a range.
baseline_values <- function(grid) {
  map_chr(unname(split(grid$baseline_value, fct_inorder(grid$benchmark))), function(texts) {
    texts <- unique(texts[nzchar(texts)])
    if (length(texts) < 2) {
      return(paste(texts, collapse = ""))
    }
    texts <- texts[order(as.numeric(str_remove_all(word(texts), ",")))]
    paste0(word(texts[1]), "\u2013", last(texts))
  })
}

# Lays the entries out as text, with a row for every runtime and benchmark, in that order.
entry_grid <- function(view, entries) {
  benchmarks <- filter(view$benchmarks, benchmark %in% entries$benchmark) |>
    mutate(label = make.unique(clip_text(label, 40), sep = " #"))
  expand_grid(runtime = unique(entries$runtime), benchmark = benchmarks$benchmark) |>
    left_join(entries, by = c("runtime", "benchmark")) |>
    transmute(
      runtime, benchmark,
      label = benchmarks$label[match(benchmark, benchmarks$benchmark)],
      overhead = paste0(
        case_when(
          !is.na(other_work) ~ "other work",
          is.na(overhead_pct) ~ "no result",
          .default = show_percent(overhead_pct)
        ),
        note_if(!pooled & !is.na(overhead_pct), unpooled_mark)
      ),
      verdict = if_else(is.na(other_work), coalesce(verdict, "inconclusive"), "no verdict"),
      mark = note_if(confounders != "", "*"),
      value = with_shown_unit(if_else(is.na(other_work), runtime_estimate, NA), shown_unit),
      baseline_value = with_shown_unit(baseline_mean, shown_unit)
    )
}
