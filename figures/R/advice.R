# Says which runtime to choose for which kind of job. It speaks only where the verdicts do.

most_advised_groups <- 3

# An entry `is_safe` if it is within the margin or faster, and nothing worse hides behind its mean.
with_safety <- function(entries, view) {
  cells <- summarise(view$comparisons, of = n_distinct(cell), .by = c(benchmark, runtime))
  left_join(entries, cells, by = c("benchmark", "runtime")) |>
    mutate(
      is_safe = pooled & verdict %in% c("equivalent", "faster") & is.na(other_work) & !stalls &
        coalesce(cells == of & cells_above + cells_suspect == 0, FALSE) &
        !gap_key(entries) %in% gap_key(slower_singles(view$comparisons))
    )
}

why_no_advice <- function(view, entries) {
  if (nrow(pending_launches(view$study)) > 0) {
    "the study is not finished"
  } else if (any(!entries$paired & entries$n > 0, na.rm = TRUE)) {
    "the runtimes did not run side by side"
  } else if (any(view$summary$control & view$summary$verdict %in% c("slower", "faster"))) {
    "the baseline differs from its own control"
  }
}

either <- function(labels) str_replace(in_a_row(labels, 5), "^(.*) and ", "\\1 or ")

# What to do about one benchmark, whose `entries` these are.
choice_for <- function(entries, view) {
  safe <- label_of(view, entries$runtime[entries$is_safe])
  slower <- filter(entries, verdict == "slower", is.na(other_work))
  baseline <- baseline_label(view)
  fixed <- semi_join(found_causes(view)$searches, slower, by = c("benchmark", "runtime")) |>
    filter(outcome == "confirmed", nzchar(fix))
  within <- paste("at most", show_fraction(view$settings$margin), "more than", baseline)
  paste0(
    if (length(safe) > 0) {
      paste0("choose ", either(safe), if (length(safe) > 1) ": each costs " else ", which costs ", within)
    } else if (nrow(slower) == nrow(entries)) {
      paste("choose", baseline, "where time matters most")
    } else {
      "the evidence does not yet allow a choice"
    },
    if (nrow(slower) > 0 && nrow(slower) < nrow(entries)) {
      paste("; as set up here,", runtimes_are(view, slower$runtime), "slower")
    },
    claim_if(fixed, "; with ", either(label_of(view, fixed$runtime)), ", use the fix below")
  )
}

kind_of_job <- function(benchmarks, view) {
  about <- filter(view$benchmarks, benchmark %in% benchmarks)
  if (nrow(about) > 2 && nrow(about) == nrow(view$benchmarks)) {
    return(paste("any of these", count_word(nrow(about)), "benchmarks"))
  }
  levels <- note_if(all(nzchar(about$level)), in_a_row(unique(one_line(about$level)), 3))
  with_unit(either(clip_text(about$label, 40)), levels)
}

# Start-up is paid once, so it passes the margin in a launch that is short enough.
short_jobs_sentence <- function(view, runtimes) {
  rows <- filter(view$comparisons, metric == "launch_s", runtime %in% runtimes, !is.na(overhead_pct)) |>
    summarise(
      extra = mean(runtime_mean - baseline_mean), is_slower = any(verdict == "slower"), .by = runtime
    ) |>
    filter(is_slower, extra > 0) |>
    arrange(extra)
  each <- paste(show_seconds(rows$extra / view$settings$margin), "with", label_of(view, rows$runtime))
  sentence_if(
    rows, "Short jobs pay more: start-up alone adds over ", show_fraction(view$settings$margin),
    " to a launch of less than about ", in_a_row(each, 4)
  )
}

# Returns a few sentences, or "" if there is nothing to choose from.
advice <- function(view, entries = answer_entries(view)) {
  # A cold start is no kind of job. The answer gives the job length from which it does not matter.
  entries <- filter(entries, !runtime %in% view$settings$control, !benchmark %in% cold_benchmarks(view))
  if (nrow(entries) == 0) {
    return("")
  }
  if (!is.null(why <- why_no_advice(view, entries))) {
    return(paste0("The evidence does not allow a choice: ", why, "."))
  }
  entries <- with_safety(entries, view)
  benchmarks <- intersect(view$benchmarks$benchmark, entries$benchmark)
  choices <- map_chr(benchmarks, \(name) choice_for(entries[entries$benchmark == name, ], view))
  groups <- split(benchmarks, factor(choices, unique(choices)))
  groups <- groups[order(-lengths(groups))]
  said <- imap_chr(head(groups, most_advised_groups), \(own, choice) {
    paste0("For jobs like ", kind_of_job(own, view), ", ", choice, ".")
  })
  one_line(paste(collapse = " ", c(
    said, if (length(groups) > most_advised_groups) "For the other benchmarks, see the table.",
    short_jobs_sentence(view, entries$runtime[entries$is_safe])
  )))
}
