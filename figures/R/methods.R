# Writes one paragraph on how this study was made, for a paper. It states only what the folder records.

runtimes_method <- function(view) {
  about <- filter(runtime_glossary(view), !runtime %in% view$settings$control)
  is_baseline <- about$runtime == view$settings$baseline
  described <- filter(about, nzchar(text), tolower(text) != tolower(label))
  what <- if (all(is_baseline) || !any(is_baseline)) {
    paste("measure", in_a_row(about$label, Inf))
  } else {
    paste("compare", in_a_row(about$label[!is_baseline], Inf), "with", about$label[is_baseline])
  }
  c(
    claim_if(about, "We used hpcc-study to ", what, "."),
    sentence_if(described, "Here ", paste(
      described$label, "is", str_replace(described$text, "^(The|An?|Bare)\\b", tolower),
      collapse = "; "
    )),
    if (any(view$settings$control %in% view$launches$runtime)) {
      "As a control, the baseline ran a second time under another name."
    }
  )
}

order_method <- function(view) {
  compared <- filter(view$comparisons, n > 0)
  rounds <- filter(view$summary, !is.na(rounds_seen)) |>
    slice_max(rounds_seen, by = benchmark, with_ties = FALSE)
  c(
    if (any(compared$paired)) {
      paste0(
        "A block is one launch of a configuration under each runtime",
        if (!any(is_imported(view$study$runs))) ", on the same nodes and in varied order", "."
      )
    },
    if (!all(compared$paired)) "Launches outside blocks were compared by Welch's test on logarithms.",
    if (nrow(view$study$rounds) > 0) {
      c(
        paste(
          "Where a benchmark has rounds, a block's launches took turns, one timed round each, and its",
          "log ratio is the 40% trimmed mean of the paired rounds after the first. Total time took its place",
          "where it showed stalls."
        ),
        if (sum(rounds$rounds_repeated, na.rm = TRUE) > 0) {
          paste(
            "Beside the", show_count(sum(rounds$rounds_seen)), "rounds that count,",
            show_count(sum(rounds$rounds_repeated, na.rm = TRUE)),
            "were run again because other processes or the hypervisor took time from them."
          )
        }
      )
    },
    if (any(view$study$runs$interleaving == "slices")) {
      paste(
        "In time-sliced blocks, the launches started together and each ran in turn while the others were",
        "stopped; run times leave out the stops."
      )
    },
    if (nrow(view$study$sustained) > 0 || any(view$study$runs$checks_slices, na.rm = TRUE)) {
      "Launches that did not pause checked these results, and decided where they disagreed."
    }
  )
}

statistics_method <- function(view) {
  settings <- view$settings
  c(
    paste(
      "Overhead is the extra time for the same work, from the mean log ratio to the baseline, with a 95% t",
      "interval. A benchmark's overhead is the unweighted mean over its configurations."
    ),
    paste0(
      "A runtime is called equivalent if two one-sided tests put its overhead within ",
      show_fraction(settings$margin), " at alpha = ", plain_numbers(settings$alpha),
      if (!settings$released_method) ", total time is bounded likewise and no configuration stands out",
      "; otherwise slower or faster if a two-sided test is significant at ",
      plain_numbers(settings$alpha / 2),
      " after Holm's correction over that runtime's benchmarks; and otherwise inconclusive."
    ),
    if (length(settings$spending$budgets) > 0) {
      "After a pilot, blocks went to the open verdicts, and alpha was divided among the interim analyses."
    },
    if (!is.null(settings$precision)) {
      paste(
        "Blocks were added until an interval's half-width was", show_fraction(settings$precision),
        "or a limit was reached."
      )
    },
    if (any(found_causes(view)$searches$outcome == "confirmed")) {
      "A cause counts as confirmed if changing it alone changed the result in launches made for that test."
    }
  )
}

methods_text <- function(view) {
  is_incomplete <- lost_launches(view$study)$status == "incomplete"
  uncounted <- function(count, why) {
    if (count > 0) paste(how_many(count, "launch", "launches"), why, "and did not count.")
  }
  paste(collapse = " ", c(
    runtimes_method(view), what_ran(view, Inf),
    paste0(if (length(view$study$manifest[["nodes"]]) > 0) "It ran on ", machine_line(view)),
    order_method(view),
    uncounted(sum(!is_incomplete), "gave no valid result"), uncounted(sum(is_incomplete), "had not ended"),
    if (nrow(pending_launches(view$study)) > 0) "The study is not finished.",
    if (any(view$comparisons$n > 0)) statistics_method(view)
  ))
}

save_methods <- function(view, dir) {
  write_whole_file(str_wrap(as_latex(methods_text(view)), 100), file.path(dir, "methods.tex"))
}
