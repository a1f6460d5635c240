# Puts the detail of each runtime's verdicts into sentences, and adds no judgement of its own.

with_interval <- function(rows) {
  interval <- show_interval(rows$ci_low_pct, rows$ci_high_pct)
  join_words(show_percent(rows$overhead_pct), if_else(nzchar(interval), paste("interval", interval), ""))
}

# Lists the largest overhead first. In a long list only that one shows its interval; the table has the rest.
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
  first <- paste(show_blocks(min(needed)), unit[1 + (min(needed) != 1)], "per cell")
  if (nrow(rows) == 1) {
    return(paste0("A verdict would take ", first, "."))
  }
  nearest <- rows$benchmark_label[which.min(rows$blocks_needed)]
  paste0(nearest, " is closest to a verdict, which would take ", first, ".")
}

doubt_words <- c(
  slower_cell = "the mean is within the margin, but a cell is not",
  suspect_cell = "the mean is within the margin, but a cell may not be",
  stalls = "the typical round is within the margin, but there are signs of stalls",
  few_rounds = "the typical round is within the margin, but there are too few rounds to rule out stalls",
  sustained = "sustained running may be slower than the turns show",
  total = "the typical round is within the margin, but total time is too noisy to bound"
)

inconclusive_sentences <- function(open) {
  leaning <- filter(open, ci_low_pct > 0, !nzchar(doubt))
  named <- nrow(open) == 1
  c(
    sentence_if(
      open, "Inconclusive on ", if (named) each_with_interval(open) else in_a_row(open$benchmark_label),
      if (!named) {
        paste0(
          ": estimates run from ", show_range(min(open$overhead_pct), max(open$overhead_pct)),
          ", and intervals up to ", show_upper_end(min(open$ci_low_pct), max(open$ci_high_pct))
        )
      }
    ),
    sentence_if(
      leaning, "It looks slower ", if (named) "there" else paste("on", each_with_interval(leaning)),
      ", but not significantly after correction"
    ),
    map_chr(intersect(names(doubt_words), open$doubt), \(code) {
      paste0("On ", in_a_row(open$benchmark_label[open$doubt == code]), ", ", doubt_words[[code]], ".")
    }),
    more_needed(open)
  )
}

verdict_sentences <- function(pooled, settings) {
  of <- function(verdict) pooled[pooled$verdict == verdict, ]
  small <- filter(of("equivalent"), p_adjusted < settings$alpha / 2, overhead_pct > 0)
  open <- filter(of("inconclusive"), !is.na(ci_high_pct))
  untested <- filter(of("inconclusive"), is.na(ci_high_pct))
  reasons <- untested_reasons(untested)
  c(
    sentence_if(of("slower"), "Slower on ", each_with_interval(of("slower"))),
    sentence_if(of("faster"), "Faster on ", each_with_interval(of("faster"))),
    sentence_if(
      of("equivalent"), "Equivalent (", if (any(of("equivalent")$cells > 1)) "the mean is ", "within ",
      show_fraction(settings$margin), ") on ",
      in_a_row(of("equivalent")$benchmark_label)
    ),
    sentence_if(small, "Measurably slower, though within the margin, on ", each_with_interval(small)),
    if (nrow(open) > 0) inconclusive_sentences(open),
    map_chr(unique(reasons), function(reason) {
      rows <- untested[reasons == reason, ]
      estimate <- if_else(is.na(rows$overhead_pct), "", paste0(" (", show_percent(rows$overhead_pct), ")"))
      benchmarks <- in_a_row(paste0(rows$benchmark_label, estimate))
      paste0("Inconclusive on ", benchmarks, ", ", join_words("untested", reason, sep = ": "), ".")
    })
  )
}

slower_singles <- function(single) filter(own_results(single), verdict == "slower")

# The comparisons of benchmarks that have no pooled result, such as an imported table of message sizes.
unpooled_singles <- function(pooled, single) {
  filter(anti_join(single, pooled, by = c("benchmark", "runtime")), !metric %in% startup_metrics)
}

# Describes the cells that the pooled verdicts do not cover.
gap_sentences <- function(pooled, single) {
  partial <- summarise(single, of = n_distinct(cell), .by = benchmark) |>
    inner_join(filter(pooled, !is.na(ci_high_pct)), by = "benchmark") |>
    filter(cells < of)
  unpooled <- unpooled_singles(pooled, single) |>
    mutate(outcome = if_else(is.na(ci_high_pct), "untested", verdict)) |>
    count(benchmark_label, outcome) |>
    arrange(match(outcome, verdict_levels)) |>
    summarise(counts = in_a_row(paste(show_count(n), outcome)), .by = benchmark_label)
  c(
    sentence_if(partial, "Not every cell could be pooled: only ", in_a_row(paste(
      show_count(partial$cells), "of", show_count(partial$of), "on", partial$benchmark_label
    ))),
    sprintf("%s is not pooled; its single comparisons: %s.", unpooled$benchmark_label, unpooled$counts)
  )
}

where_sentence <- function(single) {
  slower <- slower_singles(single)
  worst <- slower[which.max(slower$overhead_pct), ]
  sentence_if(
    slower, "Slower in ", how_many(nrow(slower), "single comparison"),
    if (nrow(slower) > 1) ", the worst", " at ", worst$benchmark_label, ", ", worst$cell_text, " (",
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

# Returns the runtime's purpose according to the manifest, or "".
runtime_purpose <- function(view, name) {
  stated <- records(view$study$manifest[["runtimes"]], c("name", "isolates", "network"))
  stated <- stated[match(name, stated$name), ]
  network <- note_if(stated$network != "", paste("the network", str_remove(stated$network, ":.*")))
  join_words(coalesce(stated$isolates, ""), network)
}

# If a verdict is slower or faster, the differing values are named, because they may explain it. A runtime's
# `purpose` can explain different MPI settings or transport, but never a different library or CPU mask.
confounder_sentence <- function(pooled, single, purpose = "") {
  parts <- all_confounders(pooled, single)
  if (nrow(parts) == 0) {
    return(NULL)
  }
  kinds <- confounder_labels(parts$code)
  meant <- nzchar(purpose) & parts$code %in% word_facts
  spelled <- any(pooled$verdict %in% c("slower", "faster")) & parts$code != "executable"
  # Each difference opens with its label and a colon.
  detail <- str_sub(parts$difference, nchar(kinds) + 3) |>
    str_trunc(160, ellipsis = "... see the table of confounders")
  named <- if_else(spelled, paste0(kinds, " (", detail, ")"), kinds)
  listed <- function(which) in_a_row(named[which & !duplicated(kinds)], Inf)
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
    paste0("This control is ", view$settings$baseline, " run again, so its overhead is the noise floor."),
    sentence_if(known, "Its largest difference is on ", each_with_interval(furthest)),
    if (differs) {
      "It differs significantly, which it should not."
    } else if (tested) {
      "No test finds it different."
    } else {
      "It could not be tested."
    }
  )
}

# Returns a row for each runtime other than the baseline, with the control last.
findings <- function(view) {
  names <- intersect(view$study$runtimes, view$comparisons$runtime)
  names <- names[order(names %in% view$settings$control)]
  tibble(runtime = names, text = map_chr(names, function(name) {
    pooled <- view$summary[view$summary$runtime == name, ]
    single <- view$comparisons[view$comparisons$runtime == name, ]
    sentences <- if (name %in% view$settings$control) {
      control_sentences(pooled, view)
    } else {
      c(
        verdict_sentences(pooled, view$settings), gap_sentences(pooled, single), where_sentence(single),
        launch_sentence(single)
      )
    }
    paste(c(sentences, confounder_sentence(pooled, single, runtime_purpose(view, name))), collapse = " ")
  }))
}

# Returns the study's notes, which say where single-copy transfers were off, if they were for one of these
# runtimes but not for all. The setting that it isolates may then have had no effect.
isolation_notes <- function(view) {
  possible <- unlist(view$study$manifest[["single_copy"]])
  off <- names(possible)[!as.logical(possible)]
  applies <- any(view$isolation$runtime %in% off) && length(off) < length(possible)
  if (applies) one_line(unlist(view$study$manifest[["notes"]])) else character()
}

# Returns a row for each runtime that isolates one setting, and a row for each note about those runtimes.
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
  bind_rows(found, tibble(lead = "Note.", text = isolation_notes(view)))
}
