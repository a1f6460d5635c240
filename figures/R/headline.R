# Summarises the whole study in a few sentences.

nothing_compared <- function(view) {
  baseline <- view$settings$baseline
  measured <- intersect(view$study$runtimes, view$launches$runtime)
  if (length(measured) == 0) {
    "No launch has given a valid result, so there is nothing to compare."
  } else if (!baseline %in% measured) {
    paste0("Nothing is compared: the baseline, ", baseline, ", has no valid launch. See --baseline.")
  } else if (length(measured) == 1) {
    paste0("Only ", baseline, " was measured, so there is nothing to compare it with.")
  } else if (all(measured %in% c(baseline, view$settings$control))) {
    paste0("Only ", baseline, " and its control were measured: this shows the machine's noise.")
  } else if (all(view$comparisons$n == 0)) {
    paste0("Nothing is compared: no runtime shares a cell and a block with ", baseline, ".")
  }
}

# Returns each benchmark's pooled result, or all of its single comparisons if it has no pooled result.
deciding_rows <- function(view) {
  unpooled <- unpooled_singles(view$summary, view$comparisons)
  filter(bind_rows(view$summary, unpooled), !runtime %in% view$settings$control)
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

standing_kinds <- c("slower", "locally", "untested", "equivalent", "no_worse", "open")

# Assigns one of the `standing_kinds` to each runtime other than the baseline and the control.
standings <- function(view) {
  slower <- slower_singles(view$comparisons)
  only_singly <- unpooled_singles(view$summary, slower)$runtime
  deciding_rows(view) |>
    summarise(
      kind = case_when(
        first(runtime) %in% filter(view$summary, verdict == "slower")$runtime ~ "slower",
        first(runtime) %in% slower$runtime ~ "locally",
        all(is.na(ci_high_pct)) ~ "untested",
        all(verdict == "equivalent" | is.na(ci_high_pct)) ~ "equivalent",
        all(verdict != "inconclusive" | is.na(ci_high_pct)) ~ "no_worse",
        .default = "open"
      ),
      mark = if_else(any(nzchar(confounders)), "*", ""), .by = runtime
    ) |>
    left_join(coverage(view), by = "runtime") |>
    mutate(pooled = !runtime %in% only_singly) |>
    arrange(match(kind, standing_kinds), match(runtime, view$study$runtimes))
}

slower_extent <- function(view) {
  slower <- filter(view$summary, !control, verdict == "slower")
  worst <- slower[which.max(slower$overhead_pct), ]
  place <- paste0(worst$benchmark_label, " (", show_percent(worst$overhead_pct), ")")
  if (nrow(slower) == 1) {
    paste("on", place)
  } else if (n_distinct(slower$runtime) == 1) {
    paste0("on ", nrow(slower), " of ", n_distinct(view$summary$benchmark), " benchmarks, most on ", place)
  } else {
    paste0("on at least one benchmark; the largest cost is ", worst$runtime, "'s on ", place)
  }
}

headline <- function(view) {
  if (!is.null(reason <- nothing_compared(view))) {
    return(reason)
  }
  baseline <- view$settings$baseline
  margin <- show_fraction(view$settings$margin)
  standing <- standings(view)
  open <- filter(deciding_rows(view), runtime %in% standing$runtime[standing$kind == "open"])
  said <- standing |>
    mutate(
      cells = how_many(cells, "cell"),
      # A claim that there is no overhead must say how many cells could not be tested.
      scope = if_else(
        untested == 0, "on every benchmark measured",
        paste("where it could be tested, which leaves out", show_count(untested), "of", cells)
      ),
      text = case_when(
        kind == "slower" ~ paste("slower than", baseline, slower_extent(view)),
        kind == "locally" ~ paste0(
          "slower than ", baseline, " in single comparisons", note_if(pooled, ", though not when pooled")
        ),
        kind == "untested" ~ "inconclusive: the data allow no test",
        kind == "equivalent" ~ paste("equivalent: within", margin, "of", baseline, scope),
        kind == "no_worse" ~ paste0("within ", margin, " of ", baseline, ", or faster, ", scope),
        .default = paste0(
          "inconclusive: not shown to be slower than ", baseline, ", nor to be within ", margin, " of it on ",
          "every benchmark. The intervals reach up to ",
          show_percent(max(-Inf, open$ci_high_pct, na.rm = TRUE))
        )
      )
    ) |>
    summarise(who = paste(in_a_row(paste0(runtime, mark), 5), if (n() == 1) "is" else "are"), .by = text)
  so_far <- if (nrow(pending_launches(view$study)) > 0) "So far:"
  paste(c(so_far, paste0(said$who, " ", said$text, ".")), collapse = " ")
}
