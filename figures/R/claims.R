# Words one claim about a runtime: a predicate, such as "is slower on HPL", or NULL if it does not apply.

most_named <- 6

# Rounds up, so that "under" and "up to" are true: to a tenth below 1%, and to a whole number from there.
round_bound <- function(percent) {
  bound <- if_else(percent < 0.9, pmax(floor(10 * percent) + 1, 1) / 10, floor(percent) + 1)
  if_else(bound > 1e6, 10^ceiling(log10(bound)), bound)
}

show_bound <- function(percent) {
  bound <- round_bound(percent)
  if_else(is.finite(bound) & bound < meaningless_pct, paste0(plain_numbers(bound), "%"), "any amount")
}

# An equivalent result is under the margin, so its bound is never rounded up past that.
show_bound_within <- function(percent, margin) {
  if (round_bound(percent) > 100 * margin) show_fraction(margin) else show_bound(percent)
}

count_word <- function(n) {
  words <- c("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
  if (n <= length(words)) words[n] else show_count(n)
}

short_label <- function(rows) clip_text(rows$benchmark_label, 40)

named <- function(rows) in_a_row(unique(short_label(rows)), most_named)

with_estimates <- function(rows, unpooled = "up to ") {
  qualifier <- note_if(!rows$pooled & !is.na(rows$overhead_pct), unpooled)
  typical <- note_if(
    rows$judged_by == "total",
    paste(" in total time, and", show_percent(rows$typical_pct), "in the typical round")
  )
  figures <- paste0(qualifier, show_percent(rows$overhead_pct), typical)
  in_a_row(with_unit(short_label(rows), figures), most_named)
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
    plain_numbers(signif(abs(extra), 2)), " ", coalesce(na_if(rows$shown_unit[1], ""), "s"),
    " of start-up a launch",
    if (extra <= 0 && any(rows$verdict == "slower")) ", though it starts more slowly in some cells"
  )
}

cost_claim <- function(within, total, launch, margin) {
  bounds <- map_chr(unname(split(within, within$is_typical_bound)), \(rows) {
    paste0(
      "under ", show_bound_within(max(rows$bound_pct), margin),
      if (rows$is_typical_bound[1]) " in the typical round", " on ", benchmark_scope(rows, total)
    )
  })
  cost <- claim_if(within, "costs ", in_a_row(bounds))
  if (is.null(cost) || is.null(launch)) cost else paste0(cost, ", and ", str_remove(launch, "^costs "))
}

open_claim <- function(open) {
  open <- arrange(mutate(open, most = pmax(ci_high_pct, bound_pct)), desc(most))
  each <- paste0(
    show_bound(open$most), note_if(open$is_typical_bound, " in the typical round"), " on ", short_label(open)
  )
  if (length(each) > most_named) {
    each <- c(head(each, most_named - 1), paste(
      show_bound(open$most[most_named]), "on", length(each) - most_named + 1, "more"
    ))
  }
  claim_if(open, "may cost up to ", in_a_row(each), " (inconclusive)")
}

# Few rounds are no proof that there are no stalls, so they give no bound.
unbounded_claim <- function(rows) {
  typical <- paste0("; ", show_percent(rows$typical_pct), " in the typical round")
  each <- paste0(
    short_label(rows), " (", show_count(rows$rounds_seen), " of ", show_count(rows$rounds_needed),
    note_if(!is.na(rows$typical_pct), typical), ")"
  )
  claim_if(rows, "has too few rounds for a bound on total time on ", in_a_row(each, most_named))
}

sustained_figures <- function(rows) {
  in_a_row(most = most_named, paste0(
    short_label(rows), " (", show_percent(rows$sustained_pct), ", where ",
    if_else(rows$judged_by == "slices", "slices", "turns"), " gave ", show_percent(rows$turns_pct), ")"
  ))
}

# Turns can hide a cost, such as that of a CPU quota. These entries may have one, and so have no bound.
sustained_claim <- function(rows) {
  how <- if (all(rows$judged_by == "slices")) "the few whole launches" else "sustained running"
  claim_if(rows, "may be slower in ", how, " on ", sustained_figures(rows))
}

other_work_claim <- function(entries, baseline) {
  rows <- filter(entries, !is.na(other_work))
  claim_if(
    rows, "did other work than ", baseline, " on ", named(rows), ", and so gets no verdict there: ",
    if (nrow(rows) > 1) paste0("on ", short_label(rows[1, ]), ", "),
    str_remove(clip_text(rows$other_work[1], 600), "[.]$")
  )
}

# Names the cells above the margin that a mean within the margin would hide.
hidden_cell_claims <- function(hiding) {
  is_slower <- hiding$cells_above > 0
  upper <- show_upper_end(hiding$worst_ci_low_pct, hiding$worst_ci_high_pct)
  reach <- note_if(!is_slower, paste(", and perhaps", upper))
  means <- show_percent(hiding$overhead_pct)
  each <- paste0(short_label(hiding), " (", worst_cell(hiding), reach, "; the mean is ", means, ")")
  c(
    claim_if(hiding[is_slower, ], "is slower in a cell of ", in_a_row(each[is_slower], 3)),
    claim_if(hiding[!is_slower, ], "may exceed the margin in a cell of ", in_a_row(each[!is_slower], 3))
  )
}

untested_claims <- function(untested, coverage) {
  reasons <- unique(untested_reasons(untested))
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

# A single comparison is left out only if its benchmark, or a cell of it, is already named as slower by at
# least half as much.
unnamed_singles <- function(single, slower, hiding) {
  rows <- slower_singles(single)
  hiding <- filter(hiding, cells_above > 0)
  named <- c(hiding$worst_pct, slower$overhead_pct)
  stated <- named[match(rows$benchmark, c(hiding$benchmark, slower$benchmark))]
  rows[rows$overhead_pct > 2 * coalesce(stated, 0), ]
}

single_claim <- function(rows) {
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

# A pooled first round speaks for its benchmark. Single cells speak where it is not slower.
first_round_claims <- function(entries, single, margin) {
  with_first <- function(rows) {
    in_a_row(with_unit(short_label(rows), show_percent(rows$first_round_pct)), most_named)
  }
  slower <- filter(entries, first_round_verdict == "slower")
  in_cells <- single |>
    filter(metric == first_round_metric, !headline, verdict == "slower", !benchmark %in% slower$benchmark)
  leaning <- entries |>
    filter(first_round_verdict == "inconclusive", first_round_ci_low_pct > 0) |>
    filter(first_round_pct > 100 * margin, !benchmark %in% in_cells$benchmark)
  c(
    claim_if(slower, "is slower in the first round of a launch on ", with_first(slower)),
    claim_if(
      in_cells, "is slower in the first round of a launch in some cells of ", named(in_cells), " (",
      if (nrow(in_cells) > 1) "up to ", show_percent(max(in_cells$overhead_pct)), ")"
    ),
    claim_if(leaning, "may be slower in the first round of a launch on ", with_first(leaning))
  )
}

confounder_claim <- function(entries, single, baseline, searched) {
  kinds <- confounder_labels(unique(all_confounders(entries, single)$code))
  if (length(kinds) > 0) {
    paste0(
      "also differs from ", baseline, " in ", in_a_row(kinds, Inf), " (*)",
      if (any(entries$outcome %in% c("slower", "faster") & !searched)) ", which may be the cause"
    )
  }
}

stall_claim <- function(entries) {
  rows <- filter(entries, stalls)
  totals <- paste(
    show_percent(rows$total_pct), "in total time, and", show_percent(rows$typical_pct), "in the typical round"
  )
  are_apart <- coalesce(rows$total_pct > rows$typical_pct + 1, FALSE)
  each <- with_unit(short_label(rows), note_if(are_apart, totals))
  claim_if(rows, "may stall now and then on ", in_a_row(each, most_named))
}
