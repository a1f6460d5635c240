# Writes each runtime's part of the answer. A claim is a predicate, such as "is slower on HPL", or NULL if
# it does not apply.

most_named <- 6

# Rounds up, so that "under" and "up to" are true: to a tenth below 1%, and to a whole number from there.
show_bound <- function(percent) {
  bound <- if_else(percent < 0.9, pmax(floor(10 * percent) + 1, 1) / 10, floor(percent) + 1)
  bound <- if_else(bound > 1e6, 10^ceiling(log10(bound)), bound)
  if_else(is.finite(bound), paste0(plain_numbers(bound), "%"), "any amount")
}

count_word <- function(n) {
  words <- c("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
  if (n <= length(words)) words[n] else show_count(n)
}

short_label <- function(rows) clip_text(rows$benchmark_label, 40)

named <- function(rows) in_a_row(unique(short_label(rows)), most_named)

with_estimates <- function(rows, unpooled = "up to ") {
  qualifier <- note_if(!rows$pooled & !is.na(rows$overhead_pct), unpooled)
  in_a_row(with_unit(short_label(rows), paste0(qualifier, show_percent(rows$overhead_pct))), most_named)
}

# Names some of the `total` benchmarks, or counts them if that is shorter.
benchmark_scope <- function(rows, total) {
  if (nrow(rows) <= 2) {
    named(rows)
  } else if (nrow(rows) == total) {
    paste("all", count_word(total), "benchmarks")
  } else {
    paste(count_word(nrow(rows)), "of", count_word(total), "benchmarks")
  }
}

claim_if <- function(rows, ...) if (nrow(rows) > 0) paste0(...)

# The mean of the extra seconds over the baseline. A benchmark that measures only the launch takes priority.
launch_claim <- function(single) {
  rows <- filter(single, metric == "launch_s", !is.na(overhead_pct))
  rows <- rows[rows$headline | !any(rows$headline), ]
  if (nrow(rows) == 0) {
    return(NULL)
  }
  extra <- round(mean(rows$runtime_mean - rows$baseline_mean), 3)
  is_noise <- !any(rows$verdict %in% c("slower", "faster")) && abs(extra) < 0.1 * mean(rows$baseline_mean)
  if (is_noise) extra <- 0
  paste0(
    if (extra < 0) "saves " else "costs ", if (extra == 0 || all(rows$verdict == "inconclusive")) "about ",
    plain_numbers(signif(abs(extra), 2)), " ", coalesce(na_if(rows$shown_unit[1], ""), "s"), " a launch"
  )
}

cost_claim <- function(within, total, launch) {
  cost <- claim_if(
    within, "costs under ", show_bound(max(within$ci_high_pct)), " on ", benchmark_scope(within, total)
  )
  if (is.null(cost) || is.null(launch)) cost else paste0(cost, ", and ", str_remove(launch, "^costs "))
}

open_claim <- function(open) {
  each <- paste(show_bound(open$ci_high_pct), "on", short_label(open))
  if (length(each) > most_named) {
    each <- c(head(each, most_named - 1), paste(
      show_bound(open$ci_high_pct[most_named]), "on", length(each) - most_named + 1, "more"
    ))
  }
  claim_if(open, "may cost up to ", in_a_row(each), " (inconclusive)")
}

untested_claims <- function(untested, coverage) {
  reasons <- unique(str_remove(untested$note, "[;:] .*"))
  c(
    claim_if(
      untested, "is untested on ", with_estimates(untested),
      if (length(reasons) == 1 && nzchar(reasons)) paste0(": ", reasons)
    ),
    if (coverage$untested > 0 && coverage$untested < coverage$cells) {
      tested <- coverage$cells - coverage$untested
      paste("was tested in only", show_count(tested), "of", how_many(coverage$cells, "cell"))
    }
  )
}

# A single comparison is left out only if its benchmark is already named as slower, by at least half as much.
single_claim <- function(single, slower) {
  rows <- slower_singles(single)
  stated <- slower$overhead_pct[match(rows$benchmark, slower$benchmark)]
  rows <- rows[rows$overhead_pct > 2 * coalesce(stated, 0), ]
  worst <- rows[which.max(rows$overhead_pct), ]
  place <- paste0(
    show_percent(worst$overhead_pct),
    if (!isTRUE(worst$headline)) paste(" in", clip_text(worst$metric_label, 40)), " at ",
    clip_text(str_remove(worst$cell_text, dagger), 100)
  )
  if (nrow(rows) == 1) {
    return(paste0("is slower in a single comparison on ", named(rows), " (", place, ")"))
  }
  claim_if(
    rows, "is slower in single comparisons on ", named(rows), " (the worst",
    if (n_distinct(rows$benchmark) > 1) paste0(", on ", short_label(worst), ","), " is ", place, ")"
  )
}

first_round_claim <- function(single) {
  rows <- filter(single, metric == first_round_metric, !headline, verdict == "slower")
  claim_if(
    rows, "is slower in the first round of a launch on ", named(rows), " (",
    if (nrow(rows) > 1) "up to ", show_percent(max(rows$overhead_pct)), ")"
  )
}

confounder_claim <- function(entries, single, baseline) {
  parts <- unlist(split_confounders(unique(c(entries$confounders, single$confounders))))
  kinds <- unique(str_remove(parts, ": (?s).*"))
  if (length(kinds) > 0) {
    paste0(
      "also differs from ", baseline, " in ", in_a_row(kinds, Inf), " (*)",
      if (any(entries$outcome %in% c("slower", "faster"))) ", which may be the cause"
    )
  }
}

stall_claim <- function(entries) {
  if (any(entries$stalls)) paste("may stall now and then on", named(filter(entries, stalls)))
}

runtime_claims <- function(entries, single, coverage, total, settings) {
  sorted <- worst_first(entries)
  of <- function(outcome) sorted[sorted$outcome == outcome, ]
  within <- filter(entries, outcome == "equivalent", !stalls)
  # Where a stall is the only obstacle to `equivalent`, the interval's upper end would read as an all-clear.
  open <- filter(of("inconclusive"), !stalls | ci_high_pct > 100 * settings$margin)
  launch <- launch_claim(single)
  c(
    claim_if(of("slower"), "is slower on ", with_estimates(of("slower"))),
    stall_claim(entries),
    cost_claim(within, total, launch),
    single_claim(single, of("slower")),
    open_claim(open),
    claim_if(of("faster"), "is faster on ", with_estimates(of("faster"), "at worst ")),
    untested_claims(of("untested"), coverage),
    if (nrow(within) == 0) launch,
    first_round_claim(single)
  )
}

# The noise is the furthest that any of the control's intervals reaches from zero, on either side.
control_claims <- function(entries, coverage, view) {
  tested <- filter(entries, outcome != "untested") |> mutate(reach = pmax(-ci_low_pct, ci_high_pct))
  differs <- bind_rows(control_differences(view))
  furthest <- differs[which.max(abs(log_ratio(differs$overhead_pct))), ]
  repeats <- paste("is", one_line(view$settings$baseline), "run again")
  c(
    if (nrow(tested) == 0) {
      paste0(repeats, ", and needs more launches to show the machine's noise")
    } else {
      paste0(
        repeats, ": the machine's noise is up to ", show_bound(max(tested$reach)), " (on ",
        named(tested[which.max(tested$reach), ]), ")"
      )
    },
    claim_if(
      differs, "differs significantly on ", named(differs), " (", if (nrow(differs) > 1) "up to ",
      show_percent(furthest$overhead_pct), "), so distrust differences of that size"
    ),
    stall_claim(entries),
    if (nrow(tested) > 0) untested_claims(entries[0, ], coverage)
  )
}

# Returns a row for each runtime. Its `text` is the `opening`, the `runtime` and the `rest`.
answer_sentences <- function(view, entries) {
  names <- answered_runtimes(view)
  covered <- coverage(view)
  total <- n_distinct(entries$benchmark)
  rest <- map_chr(names, function(name) {
    own <- function(rows) rows[rows$runtime == name, ]
    single <- own(view$comparisons)
    claims <- if (name %in% view$settings$control) {
      control_claims(own(entries), own(covered), view)
    } else {
      runtime_claims(own(entries), single, own(covered), total, view$settings)
    }
    claims <- c(
      first_given(claims, "is untested"),
      confounder_claim(own(entries), single, one_line(view$settings$baseline))
    )
    paste0(one_line(claims), ".", collapse = " It ")
  })
  tibble(runtime = names, opening = if (nrow(pending_launches(view$study)) > 0) "So far, " else "", rest) |>
    mutate(text = paste0(opening, one_line(runtime), " ", rest, recycle0 = TRUE))
}
