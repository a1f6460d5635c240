# Writes the note beside a verdict, such as the reason why no test was possible.

# Why no test was possible, by the code in `untested_because`.
problem_labels <- c(
  no_runtime = "no valid launch of this runtime",
  other_work = "it did other work than the baseline",
  no_baseline = "no valid launch of the baseline",
  no_partner = "no block has both this runtime and the baseline",
  no_direction = "no known direction",
  not_positive = "a value is zero or negative, so there is no ratio",
  unequal_work = "the launches did different amounts of work, so their run times do not compare",
  one_launch = "one block or launch gives no interval",
  no_variance = "no variance, so no test"
)
problem_advice <- c(
  no_direction = ": say in metrics.csv whether higher or lower is better",
  one_launch = ": at least 2 are needed",
  no_variance = ": the values may be rounded or copied"
)

words_for <- function(words, codes) coalesce(unname(words[codes]), "")

counted <- function(n, one, many = paste0(one, "s")) paste(format_whole(n), if_else(n == 1, one, many))

note_if <- function(condition, text) if_else(coalesce(condition, FALSE), text, "")

join_notes <- function(...) {
  reduce(list(...), \(a, b) paste0(a, if_else(nzchar(a) & nzchar(b), "; ", ""), b))
}

# Why a result whose typical round or mean lies within the margin is not shown to be equivalent. Signs of
# stalls have a note of their own.
doubt_notes <- function(judged) {
  case_when(
    judged$doubt == "slower_cell" ~ "a cell lies above the margin",
    judged$doubt == "suspect_cell" ~ "a cell may lie above the margin",
    judged$doubt == "few_rounds" ~ paste(
      format_whole(judged$rounds_seen), "of the", format_whole(judged$rounds_needed),
      "rounds that a bound on total time needs"
    ),
    judged$doubt == "sustained" ~ "sustained running may be slower than the turns show",
    judged$doubt == "total" ~ "its total time is not shown to lie within the margin",
    .default = ""
  )
}

verdict_notes <- function(judged, settings) {
  side <- if_else(judged$estimate > 0, "slower", "faster")
  join_notes(
    paste0(words_for(problem_labels, judged$problem), words_for(problem_advice, judged$problem)),
    stall_notes(judged, settings),
    doubt_notes(judged),
    note_if(
      judged$sustained == "decides",
      sprintf(
        "sustained running gave %s and decides, where turns gave %s",
        show_percent(judged$sustained_pct, minus = "-"), show_percent(judged$turns_pct, minus = "-")
      )
    ),
    note_if(
      judged$verdict == "equivalent" & judged$significant,
      paste0("significantly ", side, ", but within the margin")
    ),
    note_if(
      judged$verdict == "inconclusive" & judged$bound_pct < 100 * settings$margin & !nzchar(judged$doubt) &
        is.na(judged$suspected_total),
      paste0("at most ", format(100 * settings$margin), "% slower")
    ),
    note_if(
      judged$verdict %in% c("slower", "faster") & judged$runtime %in% settings$control,
      "the control differs from the baseline"
    )
  )
}

# If one side is missing from a cell, this names the sizes and rank counts at which it did run the benchmark.
elsewhere_notes <- function(judged, study) {
  ran <- distinct(study$measurements, benchmark, runtime, size, ranks) |>
    filter(!is.na(size) | !is.na(ranks)) |>
    arrange(size, ranks) |>
    mutate(where = str_trim(paste(
      note_if(!is.na(size), paste("size", format_whole(size))),
      note_if(!is.na(ranks), paste("on", counted(ranks, "rank")))
    )))
  places <- summarise(ran, where = list_some(where), .by = c(benchmark, runtime))
  absent <- select(judged, benchmark, runtime, size, ranks, problem) |>
    rowid_to_column("row") |>
    mutate(runtime = if_else(problem == "no_baseline", study$settings$baseline, runtime)) |>
    filter(problem %in% c("no_baseline", "no_runtime")) |>
    anti_join(ran, by = c("benchmark", "runtime", "size", "ranks")) |>
    inner_join(places, by = c("benchmark", "runtime"))
  replace(character(nrow(judged)), absent$row, paste0(absent$runtime, " ran only ", absent$where))
}

other_work_notes <- function(judged, study) {
  key <- c("benchmark", "runtime")
  reason <- left_join(judged[key], other_work_launches(study$runs), by = key)$reason
  note_if(judged$headline & !is.na(reason), reason)
}

comparison_notes <- function(judged, study) {
  join_notes(
    verdict_notes(judged, study$settings),
    other_work_notes(judged, study),
    elsewhere_notes(judged, study),
    note_if(
      judged$n > 0 & judged$unmatched > 0,
      paste(counted(judged$unmatched, "launch", "launches"), "without a partner left out")
    ),
    note_if(
      judged$n > 0 & !judged$paired,
      paste0("unpaired (", judged$n, " against ", judged$n_baseline, "), so drift is not removed")
    )
  )
}

summary_notes <- function(judged, settings) {
  join_notes(
    verdict_notes(judged, settings),
    note_if(
      judged$cells > 0 & judged$cells_left_out > 0,
      paste(counted(judged$cells_left_out, "cell"), "could not be pooled")
    ),
    note_if(
      judged$verdict != "slower" & judged$cells_slower > 0,
      paste("slower in", counted(judged$cells_slower, "single cell"))
    ),
    note_if(judged$cells > 0 & !judged$paired, "unpaired, so drift is not removed")
  )
}
