# Shows what has changed since an earlier study. `view$changes` is the value of write_changes(), or NULL.

shown_changes <- function(view) labelled(view$changes$changes, view)

change_label <- function(rows) {
  if_else(rows$headline, rows$benchmark_label, paste0(rows$benchmark_label, " (", rows$metric_label, ")"))
}

# Says how the overheads with this verdict have moved. The runtime's own time may have stayed as it was.
moved_sentence <- function(own, verdict, baseline) {
  rows <- arrange(own[own$verdict == verdict, ], !headline)
  overheads <- show_interval(rows$old_overhead_pct, rows$new_overhead_pct)
  each <- paste0(change_label(rows), " (from ", overheads, ")")
  first <- head(rows, 1)
  c(
    sentence_if(
      rows, "Its overhead has ", if (verdict == "slower") "grown" else "shrunk", " on ", in_a_row(each, 4)
    ),
    sentence_if(
      drop_na(first, own_change_pct), if (nrow(rows) > 1) paste("On", change_label(first)) else "There",
      ", its own time changed by ", show_percent(first$own_change_pct), ", and that of ", baseline, " by ",
      show_percent(first$baseline_change_pct)
    )
  )
}

change_sentence <- function(own, in_cells, settings) {
  leading <- if (any(own$headline)) filter(own, headline) else own
  grown <- filter(in_cells, verdict == "slower", !benchmark %in% own$benchmark[own$verdict == "slower"])
  moved <- filter(own, verdict %in% c("slower", "faster"))
  by_method <- unique(c(own$benchmark[own$method_changed], in_cells$benchmark[in_cells$method_changed]))
  unjudged <- distinct(filter(own, benchmark %in% by_method), benchmark_label)
  within <- sum(leading$verdict == "equivalent")
  paste(collapse = " ", c(
    moved_sentence(own, "slower", settings$baseline),
    moved_sentence(own, "faster", settings$baseline),
    sentence_if(
      unjudged, "Its overhead differs on ", in_a_row(unjudged$benchmark_label),
      ", but the change of method may be the cause"
    ),
    if (nrow(moved) + nrow(unjudged) == 0) {
      paste0(
        "No pooled change was shown; ", within, " of ", nrow(leading), " were shown to stay within ",
        show_fraction(settings$margin), "."
      )
    },
    sentence_if(
      grown, "Its overhead has grown in ",
      how_many(nrow(grown), "result of a single cell", "results of single cells")
    ),
    sentence_if(moved, "What differs: ", str_replace(moved$differences[1], "^$", "nothing that was recorded"))
  ))
}

# `brief` leaves out the control and the baseline.
change_points <- function(view, brief = FALSE) {
  if (is.null(view$changes)) {
    return(tibble(lead = character(), text = character()))
  }
  rows <- filter(shown_changes(view), role == "runtime" | !brief)
  runtimes <- unique(rows$runtime[rows$paired])
  text <- map_chr(runtimes, \(name) {
    of <- \(table) table[table$runtime == name, ]
    change_sentence(of(rows), of(view$changes$cell_changes), view$settings)
  })
  base <- filter(rows, !paired, headline)
  lost <- filter(view$changes$unmatched_cells, counts)
  method <- view$changes$method
  bind_rows(
    caution(
      length(method) > 0, "The two studies were measured in different ways.", "What changed is ", method,
      ". No difference between them is put down to a runtime."
    ),
    tibble(lead = paste0(runtimes, " since ", view$changes$against, ":", recycle0 = TRUE), text),
    if (nrow(base) > 0) {
      tibble(
        lead = paste0(view$settings$baseline, " itself:"),
        text = paste0(
          "Its time changed by ",
          in_a_row(paste(show_percent(base$change_pct), "on", base$benchmark_label)),
          ". That is unpaired across allocations, so it includes the machine's drift."
        )
      )
    },
    if (nrow(lost) > 0) {
      tibble(
        lead = "Not compared:",
        text = paste0(
          "A change of ", in_a_row(unique(lost$runtime)), " could not be tested in ",
          how_many(n_distinct(lost[cell_columns]), "cell"),
          "."
        )
      )
    }
  )
}

change_figure <- function(view) {
  rows <- if (!is.null(view$changes)) {
    filter(shown_changes(view), paired, headline | !any(headline) | verdict == "slower", .by = benchmark)
  }
  if (NROW(rows) == 0) {
    return(NULL)
  }
  rows <- head(rows, 120) |>
    mutate(
      overhead_pct = change_pct,
      confounders = "",
      group = clip_text(change_label(pick(everything())), 60),
      label = view$styles$label[match(runtime, view$styles$runtime)]
    )
  plot <- plot_forest(rows, view$styles, view$settings$margin, baseline_label(view)) +
    labs(x = paste("Change in overhead since", clip_text(view$changes$against, 40), "(lower is better)"))
  figure(
    "changes",
    "changes",
    plot,
    forest_height(rows),
    "How each runtime's overhead has changed.",
    str_replace(describe_verdicts(rows), "Overheads", "Changes")
  )
}

change_text <- function(rows) {
  tibble(
    Runtime = rows$runtime,
    Before = show_percent(rows$old_overhead_pct),
    Now = show_percent(rows$new_overhead_pct),
    Change = show_percent(rows$change_pct),
    `95% interval` = show_interval(rows$ci_low_pct, rows$ci_high_pct),
    Verdict = rows$verdict,
    `p adj.` = show_p(rows$p_adjusted)
  )
}

change_tables <- function(view) {
  if (is.null(found <- view$changes)) {
    return(NULL)
  }
  pooled <- shown_changes(view)
  of <- function(is_kept, name, caption, ...) {
    rows <- pooled[is_kept, ]
    shown <- bind_cols(
      tibble(Benchmark = rows$benchmark_label, Metric = rows$metric_label),
      change_text(rows)
    )
    shown$Remarks <- if_else(rows$paired, rows$note, "")
    study_table(name, "changes", caption, shown, found$changes[is_kept, ], ...)
  }
  leads <- pooled$headline | pooled$verdict %in% c("slower", "faster") | !any(pooled$headline)
  cells <- labelled(found$cell_changes, view)
  alone <- found$unmatched_cells
  setup <- found$setup_changes
  c(
    of(
      pooled$paired & leads,
      "changes",
      "Mean overheads over the cells that both studies have. Their change is (1 + Now) / (1 + Before) - 1."
    ),
    of(
      !pooled$paired & leads,
      "baseline-changes",
      "The baseline's own change in time, unpaired across allocations."
    ),
    study_table(
      "setup-changes",
      "changes",
      "What differs between the two studies, with the old value first.",
      tibble(
        Runtime = str_replace(setup$runtime, "^$", "all"),
        Benchmark = setup$benchmark,
        Difference = setup$text
      ),
      setup[c("runtime", "benchmark", "text")],
      folded = nrow(setup) > 12
    ),
    study_table(
      "unmatched-cells",
      "changes",
      "The cells that are not compared, and the study that has a result that can be tested.",
      tibble(
        Benchmark = alone$benchmark,
        Cell = show_cell(mutate(
          alone,
          placed = !is.na(ppn),
          overcommitted = FALSE,
          size_text = show_size(size, "")
        )),
        Runtime = alone$runtime,
        Metrics = alone$metrics,
        Study = alone$only_in
      ),
      alone,
      folded = nrow(alone) > 12
    ),
    of(!leads, "other-changes", "The changes of the other metrics.", folded = TRUE),
    study_table(
      "cell-changes",
      "changes",
      "The changes, cell by cell.",
      bind_cols(
        tibble(Benchmark = cells$benchmark_label, Cell = cells$cell_text, Metric = cells$metric_label),
        change_text(cells)
      ),
      found$cell_changes,
      folded = TRUE
    )
  )
}
