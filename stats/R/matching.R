# Decides which launches of a runtime are compared with which launches of the baseline.

# Returns a list:
#   series    one row per cell, metric and runtime but the baseline; its row number is the `id` below.
#             `paired`; `unmatched` counts the launches of either side that pairing leaves out
#   pairs     id, block, run_id, value, baseline_run_id, baseline_value, and the columns
#             that with_rounds() fills in
#   own, base id, value: the launches that count, of the runtime and of the baseline
match_launches <- function(measurements, baseline) {
  measurements$key <- group_numbers(measurements, c(cell_columns, "metric"))
  is_base <- measurements$runtime == baseline
  base <- measurements[is_base, c("key", "block", "run_id", "value")]
  own <- measurements[!is_base, ]
  own$id <- group_numbers(own, c("key", "runtime"))
  count <- max(0L, own$id)
  keys <- max(0L, measurements$key)
  series <- own[match(seq_len(count), own$id), c(cell_columns, "metric", "runtime", "key", "id")]

  pairs <- inner_join(
    own[c("id", "key", "block", "run_id", "value")],
    rename(base, baseline_run_id = run_id, baseline_value = value),
    by = c("key", "block"), na_matches = "never"
  )
  blocks <- tabulate(pairs$id, count)
  loose <- tabulate(own$id[is.na(own$block)], count) + tabulate(base$key[is.na(base$block)], keys)[series$key]
  series$paired <- blocks >= 2 | loose == 0
  launches <- tabulate(own$id, count) + tabulate(base$key, keys)[series$key]
  series$unmatched <- if_else(series$paired, launches - 2L * blocks, 0L)

  pairs <- pairs[series$paired[pairs$id], names(pairs) != "key"]
  pairs <- mutate(pairs, to_trimmed = 0, to_total = 0, rounds = 0L, within = NA_real_, with_control = FALSE)
  whole <- !series$paired | blocks == 0
  wanted <- base[base$key %in% series$key[whole], ]
  whole_base <- split(wanted$value, wanted$key)[as.character(series$key[whole])]
  list(
    series = select(series, -key),
    pairs = pairs,
    own = bind_rows(pairs[c("id", "value")], own[whole[own$id], c("id", "value")]),
    base = tibble(
      id = c(pairs$id, rep(which(whole), lengths(whole_base))),
      value = c(pairs$baseline_value, unlist(whole_base, use.names = FALSE))
    )
  )
}

# The first launch of each benchmark and runtime that did other work than the baseline, with its `reason`.
other_work_launches <- function(runs) {
  distinct(filter(runs, cause == "other-work"), benchmark, runtime, .keep_all = TRUE)
}

# Takes away every estimate of a benchmark in which the runtime did other work, in whichever cell. Its other
# cells would otherwise give it a pooled verdict.
without_other_work <- function(estimates, runs) {
  found <- other_work_launches(runs)
  is_other <- paste(estimates$benchmark, estimates$runtime) %in% paste(found$benchmark, found$runtime)
  blanked <- str_subset(names(estimates), "(^|_)(estimate|se|df|t)$")
  estimates[is_other, blanked] <- NA
  estimates$problem[is_other] <- "other_work"
  estimates
}
