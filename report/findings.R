# The answer in plain sentences. They repeat the analysis's verdicts and add no judgement of their own.

with_interval <- function(rows) {
  interval <- show_interval(rows$ci_low_pct, rows$ci_high_pct)
  join_words(show_percent(rows$overhead_pct), if_else(nzchar(interval), paste("interval", interval), ""))
}

# The largest first. In a long list only that one keeps its interval: the plot and the table have the others.
each_with_interval <- function(rows) {
  rows <- arrange(rows, desc(abs(log_ratio(overhead_pct))))
  if (nrow(rows) > 2) rows$ci_low_pct[-1] <- NA
  in_a_row(paste0(rows$benchmark_label, " (", with_interval(rows), ")"))
}

sentence_if <- function(rows, ...) if (nrow(rows) > 0) paste0(..., ".")

show_blocks <- function(blocks) {
  if_else(blocks > 1000, "over 1,000", paste("about", show_count(blocks)), missing = "")
}

more_needed <- function(rows) {
  needed <- rows$blocks_needed[!is.na(rows$blocks_needed)]
  if (length(needed) == 0) {
    return(NULL)
  }
  unit <- if (all(rows$paired)) c("more block", "more blocks") else c("more launch", "more launches")
  first <- paste(show_blocks(min(needed)), unit[1 + (min(needed) != 1)], "a cell")
  if (nrow(rows) == 1) {
    return(paste0("A verdict would take ", first, "."))
  }
  nearest <- rows$benchmark_label[which.min(rows$blocks_needed)]
  paste0("The nearest verdict, on ", nearest, ", would take ", first, ".")
}

unsettled_sentences <- function(open) {
  leaning <- filter(open, ci_low_pct > 0)
  named <- nrow(open) == 1
  c(
    sentence_if(
      open, "Not settled on ", if (named) each_with_interval(open) else in_a_row(open$benchmark_label),
      if (!named) {
        paste0(
          ": estimates run from ", show_interval(min(open$overhead_pct), max(open$overhead_pct)),
          ", and intervals up to ", show_percent(max(open$ci_high_pct))
        )
      }
    ),
    sentence_if(
      leaning, "It looks slower ", if (named) "there" else paste("on", each_with_interval(leaning)),
      ", but not significantly after correction"
    ),
    more_needed(open)
  )
}

verdict_sentences <- function(pooled, settings) {
  of <- function(verdict) pooled[pooled$verdict == verdict, ]
  open <- filter(of("inconclusive"), !is.na(ci_high_pct))
  untested <- filter(of("inconclusive"), is.na(ci_high_pct)) |> mutate(note = str_remove(note, "[;:] .*"))
  c(
    if (nrow(pooled) == 0) "No headline metric was measured, so nothing is pooled.",
    sentence_if(of("slower"), "Slower on ", each_with_interval(of("slower"))),
    sentence_if(of("faster"), "Faster on ", each_with_interval(of("faster"))),
    sentence_if(
      of("equivalent"), "Within ", show_fraction(settings$margin), " on ",
      in_a_row(of("equivalent")$benchmark_label)
    ),
    if (nrow(open) > 0) unsettled_sentences(open),
    map_chr(unique(untested$note), function(note) {
      rows <- untested[untested$note == note, ]
      estimate <- if_else(is.na(rows$overhead_pct), "", paste0(" (", show_percent(rows$overhead_pct), ")"))
      paste0("No test on ", in_a_row(paste0(rows$benchmark_label, estimate)), ": ", note, ".")
    })
  )
}

# Of any metric but the cost of launching, which has a sentence of its own.
slower_singles <- function(single) filter(single, verdict == "slower", metric != "launch_s" | headline)

where_sentence <- function(single) {
  slower <- slower_singles(single)
  worst <- slower[which.max(slower$overhead_pct), ]
  sentence_if(
    slower, "Slower in ", how_many(nrow(slower), "single comparison"), if (nrow(slower) > 1) ", most" else "",
    " at ", worst$benchmark_label, ", ", worst$cell_text, " (",
    if (!identical(worst$metric_label, worst$benchmark_label)) paste0(worst$metric_label, " "),
    show_percent(worst$overhead_pct), ")"
  )
}

launch_sentence <- function(single) {
  rows <- filter(single, metric == "launch_s", !headline, !is.na(overhead_pct))
  slower <- sum(rows$verdict == "slower")
  seconds <- function(x) join_words(show_number(mean(x)), rows$shown_unit[1], sep = " ")
  sentence_if(
    rows, "Starting and ending a launch takes ", seconds(rows$runtime_mean), " on average, against ",
    seconds(rows$baseline_mean),
    if (slower > 0) paste0(" (significantly longer in ", slower, " of ", how_many(nrow(rows), "cell"), ")")
  )
}

# What the manifest says that a runtime is for, or "".
runtime_purpose <- function(view, name) {
  stated <- records(view$study$manifest[["runtimes"]], c("name", "isolates", "network"))
  stated <- stated[match(name, stated$name), ]
  network <- note_if(stated$network != "", paste("the network", str_remove(stated$network, ":.*")))
  join_words(coalesce(stated$isolates, ""), network)
}

# A library's name is what explains a verdict, so where one hangs on it the differences are spelled out.
# A `purpose` can account for MPI's settings and transport, and never for another library or CPU mask.
confounder_sentence <- function(pooled, single, purpose = "") {
  parts <- unique(unlist(split_confounders(unique(c(pooled$confounders, single$confounders)))))
  if (length(parts) == 0) {
    return(NULL)
  }
  kinds <- str_remove(parts, ": .*")
  meant <- nzchar(purpose) & kinds %in% fact_labels[word_facts]
  spelled <- any(pooled$verdict %in% c("slower", "faster")) & kinds != fact_labels[["executable"]]
  detail <- str_trunc(str_remove(parts, "^.*?: "), 160)
  named <- if_else(spelled, paste0(kinds, " (", detail, ")"), kinds)
  listed <- function(which) in_a_row(named[which & !duplicated(kinds)], 9)
  c(
    if (any(meant)) paste0("Its purpose (", purpose, ") may explain differences in ", listed(meant), "."),
    if (!all(meant)) paste0("Confounded by differences in ", listed(!meant), ".")
  )
}

control_sentences <- function(pooled, view) {
  known <- filter(pooled, !is.na(overhead_pct))
  furthest <- known[which.max(abs(log_ratio(known$overhead_pct))), ]
  differs <- sum(map_int(control_differences(view), nrow)) > 0
  tested <- any(!is.na(pooled$p_adjusted))
  c(
    paste0("This is ", view$settings$baseline, " again, as a control: its overhead is the noise floor."),
    sentence_if(known, "It strays furthest on ", each_with_interval(furthest)),
    if (differs) {
      "It differs significantly, which it should not."
    } else if (tested) {
      "No test finds it different."
    } else {
      "It could not be tested."
    }
  )
}

# A row for each runtime but the baseline, the control last: runtime, text.
findings <- function(view) {
  names <- intersect(view$study$runtimes, view$comparisons$runtime)
  names <- names[order(names %in% view$settings$control)]
  tibble(runtime = names, text = map_chr(names, function(name) {
    pooled <- view$summary[view$summary$runtime == name, ]
    single <- view$comparisons[view$comparisons$runtime == name, ]
    sentences <- if (name %in% view$settings$control) {
      control_sentences(pooled, view)
    } else {
      c(verdict_sentences(pooled, view$settings), where_sentence(single), launch_sentence(single))
    }
    paste(c(sentences, confounder_sentence(pooled, single, runtime_purpose(view, name))), collapse = " ")
  }))
}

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
  } else if (nrow(view$summary) == 0) {
    "No benchmark's headline metric was measured, so there are only single comparisons."
  }
}

# The whole study in a sentence or three.
headline <- function(view) {
  if (!is.null(reason <- nothing_compared(view))) {
    return(reason)
  }
  standing <- filter(view$summary, !control) |>
    summarise(
      kind = case_when(
        any(verdict == "slower") ~ "slower",
        first(runtime) %in% slower_singles(view$comparisons)$runtime ~ "locally",
        all(is.na(ci_high_pct)) ~ "untested",
        all(verdict == "equivalent") ~ "equivalent",
        all(verdict != "inconclusive") ~ "no_worse",
        .default = "open"
      ),
      mark = if_else(any(nzchar(confounders)), "*", ""), .by = runtime
    ) |>
    arrange(match(runtime, view$study$runtimes))
  say <- function(kind, text) {
    rows <- standing[standing$kind == kind, ]
    verb <- if (nrow(rows) == 1) " is " else " are "
    sentence_if(rows, in_a_row(paste0(rows$runtime, rows$mark), 5), verb, text)
  }
  baseline <- view$settings$baseline
  within <- paste("within", show_fraction(view$settings$margin), "of", baseline)
  slower <- filter(view$summary, !control, verdict == "slower")
  open <- filter(view$summary, runtime %in% standing$runtime[standing$kind == "open"], !is.na(ci_high_pct))
  worst <- slower[which.max(slower$overhead_pct), ]
  place <- paste0(worst$benchmark_label, " (", show_percent(worst$overhead_pct), ")")
  extent <- if (nrow(slower) == 1) {
    paste("on", place)
  } else if (n_distinct(slower$runtime) == 1) {
    paste0("on ", nrow(slower), " of ", n_distinct(view$summary$benchmark), " benchmarks, most on ", place)
  } else {
    paste0("on at least one benchmark; the largest cost is ", worst$runtime, "'s on ", place)
  }
  paste(c(
    if (nrow(pending_launches(view$study)) > 0) "So far:",
    say("slower", paste("slower than", baseline, extent)),
    say("locally", paste("slower than", baseline, "in single comparisons, though not when pooled")),
    say("untested", "untested: the data allow no interval"),
    say("equivalent", paste(within, "on every benchmark measured")),
    say("no_worse", paste0(within, ", or faster, on every benchmark measured")),
    say("open", paste0(
      "not shown to be slower than ", baseline, ", nor to be within ", show_fraction(view$settings$margin),
      " of it on every benchmark",
      if (nrow(open) > 0) paste(": the intervals reach up to", show_percent(max(open$ci_high_pct)))
    ))
  ), collapse = " ")
}

# The study's notes that name a runtime of a step. One may say that a setting was the same on both sides.
isolation_notes <- function(view) {
  notes <- one_line(unlist(view$study$manifest[["notes"]]))
  keep(notes, \(note) any(view$isolation$runtime %in% str_split(note, "[,.]?( |$)")[[1]]))
}

# A row for each runtime that isolates one thing, and for each note on them: lead, text.
isolation_findings <- function(view) {
  steps <- distinct(view$isolation, runtime, isolates, baseline)
  found <- tibble(
    lead = paste0(steps$isolates, " (", steps$runtime, " against ", steps$baseline, ").", recycle0 = TRUE),
    text = map_chr(steps$runtime, function(name) {
      rows <- view$isolation[view$isolation$runtime == name, ]
      differences <- confounder_sentence(rows, rows, rows$isolates[1])
      paste(c(verdict_sentences(rows, view$settings), differences), collapse = " ")
    })
  )
  bind_rows(found, tibble(lead = "Mind how they ran.", text = isolation_notes(view)))
}
