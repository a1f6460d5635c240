# Says what a runtime's figures are: which are means, which cell is worst, and what a bound covers.

show_duration <- function(seconds) {
  if (seconds < 600) paste(plain_numbers(signif(seconds, 2)), "s") else paste(show_count(seconds / 60), "minutes")
}

# Such as "+15.0% at 1 node, 8 ranks per node", for an entry's worst cell.
worst_cell <- function(rows) paste(show_percent(rows$worst_pct), "at", rows$worst_cell, recycle0 = TRUE)

# `is_named` says that the runtime's claims have named the worst cell already.
mean_sentence <- function(entries, is_named) {
  means <- filter(entries, cells > 1, !is.na(worst_pct))
  worst <- means[which.max(means$worst_pct), ]
  interval <- show_interval(worst$worst_ci_low_pct, worst$worst_ci_high_pct)
  sentence_if(
    means, if (nrow(entries) == 1) "Its overhead is the mean of " else "A benchmark's overhead is the mean of its ",
    if (nrow(entries) == 1) how_many(means$cells, "cell") else "cells",
    if (!is_named) {
      paste0(
        "; the worst", if (nrow(entries) > 1) paste0(", on ", short_label(worst), ","), " is ",
        with_unit(worst_cell(worst), interval)
      )
    }
  )
}

# What the bounds of `bounded` cover: stalls down to some rarity in turns, and otherwise the time watched.
bound_sentence <- function(bounded) {
  bounded <- filter(bounded, !is_typical_bound)
  in_turns <- filter(bounded, rounds_seen > 0)
  whole <- filter(bounded, rounds_seen == 0)
  watched <- whole$watched_s[!is.na(whole$watched_s)]
  where <- function(rows) if (nrow(rows) < nrow(bounded)) paste0("on ", benchmark_scope(rows, Inf), " ")
  covers <- c(
    claim_if(
      in_turns, where(in_turns), "covers stalls that come once in ", stall_period, " rounds or more often"
    ),
    claim_if(
      whole, where(whole), "covers what happened in the ",
      if (length(watched) < nrow(whole)) {
        "launches"
      } else {
        paste0(show_duration(min(watched)), if (nrow(whole) > 1) " or more a benchmark")
      },
      " that were watched"
    )
  )
  sentence_if(
    bounded, if (nrow(bounded) == 1) "The" else "Each", " bound is on total time, and ",
    paste(covers, collapse = "; ")
  )
}

# The typical round says more than a bound that lies well above it.
typical_sentence <- function(bounded) {
  rows <- filter(bounded, !is_typical_bound, !is.na(typical_pct))
  if (nrow(rows) == 0 || max(rows$bound_pct) < max(rows$typical_pct) + 1) {
    return(NULL)
  }
  ends <- unique(show_percent(range(rows$typical_pct)))
  paste0("The typical round's overhead is ", paste(ends, collapse = " to "), ".")
}
