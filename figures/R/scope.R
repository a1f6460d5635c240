# Says what a runtime's figures are: which are means, which cell is worst, and what a bound covers.

# Rounds down, so that "at least" is true.
show_duration <- function(seconds) {
  if (seconds >= 600) {
    return(paste(show_count(seconds %/% 60), "minutes"))
  }
  step <- 10^(floor(log10(max(seconds, 1e-9))) - 1)
  paste(plain_numbers(floor(seconds / step) * step), "s")
}

# Such as "+15.0% at 1 node, 8 ranks per node", for an entry's worst cell.
worst_cell <- function(rows) paste(show_percent(rows$worst_pct), "at", rows$worst_cell, recycle0 = TRUE)

# `is_named` says that the runtime's claims have named the worst cell already.
mean_sentence <- function(entries, is_named) {
  means <- filter(entries, cells > 1, !is.na(worst_pct))
  worst <- means[which.max(means$worst_pct), ]
  interval <- note_if(
    worst$worst_ci_high_pct < meaningless_pct, show_interval(worst$worst_ci_low_pct, worst$worst_ci_high_pct)
  )
  sentence_if(
    means,
    if (nrow(entries) == 1) {
      paste("Its overhead is the mean of", how_many(means$cells, "cell"))
    } else if (nrow(means) == nrow(entries)) {
      "Each overhead is a mean over cells"
    } else {
      paste("On", benchmark_scope(means, nrow(entries)), "the overhead is a mean over cells")
    },
    # The cell that is surest to cost something may lie below the mean, and is then not the worst.
    if (!is_named && !isTRUE(worst$worst_pct < worst$overhead_pct)) {
      paste0(
        "; the worst of those", if (nrow(means) > 1) paste0(", on ", short_label(worst), ","), " is ",
        with_unit(worst_cell(worst), interval)
      )
    }
  )
}

overruled_sentence <- function(entries) {
  rows <- filter(entries, sustained == "decides")
  sentence_if(
    rows, "Sustained running disagrees with short turns, and decides",
    if (!all(rows$judged_by == "sustained")) " in some cells", " on ", sustained_figures(rows)
  )
}

# What the bounds of `bounded` cover: stalls down to some rarity in turns, and otherwise the time watched.
bound_sentence <- function(bounded) {
  bounded <- filter(bounded, !is_typical_bound)
  in_turns <- filter(bounded, rounds_seen > 0)
  whole <- filter(bounded, rounds_seen == 0)
  watched <- whole$watched_s[!is.na(whole$watched_s)]
  is_mixed <- nrow(in_turns) > 0 && nrow(whole) > 0
  covers <- c(
    claim_if(
      in_turns, if (is_mixed) "in turns ", "covers stalls that come once in ", stall_period,
      " rounds or more often"
    ),
    claim_if(
      whole, if (is_mixed) "for whole launches it ", "covers only the ",
      if (length(watched) < nrow(whole)) "launches" else show_duration(min(watched)),
      if (length(watched) == nrow(whole) && nrow(whole) > 1) " or more", " that were watched"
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
