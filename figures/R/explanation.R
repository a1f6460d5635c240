# Puts into words where a runtime's extra time went, and why.

part_labels <- c(
  start = "starting and ending",
  user = "user code",
  system = "the kernel",
  queue = "waiting for a CPU",
  blocked = "blocked, as on I/O"
)

part_titles <- c(
  start = "Starting and ending", user = "User code", system = "The kernel", queue = "Waiting for a CPU",
  blocked = "Blocked"
)

show_ms <- function(seconds) {
  text <- formatC(1000 * seconds, digits = 3, format = "fg", flag = "+", big.mark = ",")
  if_else(is.finite(seconds), str_replace(str_trim(text), "-", "\u2212"), "")
}

show_share <- function(share) if_else(is.finite(share), paste0(round(100 * share), "%"), "?")

cause_text <- function(causes) {
  paste0(
    causes$kind,
    " ",
    one_line(causes$name),
    ": ",
    clip_text(causes$value, 60),
    ", against ",
    clip_text(causes$baseline_value, 60),
    if_else(causes$class == "nature", ", as containers do", ""),
    ". ",
    causes$meaning,
    recycle0 = TRUE
  ) |>
    str_trim()
}

test_text <- function(tests) {
  paste0(
    "A test of ",
    one_line(tests$tested),
    " accounts for ",
    show_share(tests$share),
    " of the gap (",
    show_share(tests$share_low),
    " to ",
    show_share(tests$share_high),
    "): ",
    tests$outcome,
    ".",
    recycle0 = TRUE
  )
}

outcome_sentence <- function(outcome, parts, causes, tests) {
  running <- filter(parts, part != "start" | outcome$metric == "launch_s", estimate > 0)
  went <- if (nrow(running) > 0) {
    paste0(
      " The largest part of its extra time is ",
      part_labels[[running$part[which.max(running$estimate)]]],
      "."
    )
  }
  why <- switch(
    outcome$outcome,
    "likely" = paste0(" The likely cause is the ", causes$kind[1], " ", one_line(causes$name[1]), "."),
    "not explained" = " It is not explained: no recorded difference fits well."
  )
  paste0(
    outcome$benchmark_label,
    " is slower by ",
    show_percent(outcome$overhead_pct),
    " (",
    show_interval(outcome$ci_low_pct, outcome$ci_high_pct),
    ").",
    went,
    why,
    paste0(" ", test_text(tests), collapse = "", recycle0 = TRUE)
  )
}

# The explanation of explain_study(), with its texts.
# The report needs it twice, so the view keeps it.
explanation <- function(view) {
  kept <- view$kept
  kept$explanation <- if (is.null(kept$explanation)) worded_explanation(view) else kept$explanation
}

worded_explanation <- function(view) {
  found <- explain_study(view$study, view$analysis)
  found$outcomes <- labelled(found$outcomes, view)
  found$parts <- mutate(
    found$parts,
    label = unname(part_labels[part]),
    shown = paste(show_ms(estimate), "ms", recycle0 = TRUE),
    shown_interval = if_else(is.finite(low), paste(show_ms(low), "to", show_ms(high)), "")
  )
  found$causes$text <- cause_text(found$causes)
  found$outcomes$sentence <- map_chr(seq_len(nrow(found$outcomes)), function(row) {
    outcome <- found$outcomes[row, ]
    own <- map(found[c("parts", "causes", "tests")], semi_join, outcome, by = c("benchmark", "runtime"))
    if (outcome$outcome == "nothing to explain") {
      ""
    } else {
      outcome_sentence(outcome, own$parts, own$causes, own$tests)
    }
  })
  found
}

runtime_sentence <- function(outcomes, differences, is_recorded) {
  counts <- table(factor(differences$class, c("confounder", "nature")))
  open <- sum(outcomes$verdict == "inconclusive")
  paste0(
    if (all(outcomes$control)) "It is the control, so there is nothing to explain. ",
    if (!any(outcomes$control | outcomes$verdict == "slower")) {
      paste0("No benchmark is shown to be slower", if (open > 0) paste0(" (", open, " inconclusive)"), ". ")
    },
    if (!is_recorded) {
      "This folder has no record of the processes."
    } else if (sum(counts) == 0) {
      "Its process showed no difference from the baseline's."
    } else {
      paste0(
        "Its process differed from the baseline's in ",
        how_many(counts[["confounder"]], "confounder"),
        ", and in ",
        how_many(counts[["nature"]], "thing"),
        " that containers differ in by nature."
      )
    }
  )
}

write_explanation <- function(view, file) {
  found <- explanation(view)
  differences <- distinct(view$study$differences, runtime, kind, name, .keep_all = TRUE)
  is_recorded <- file.exists(file.path(view$study$dir, "differences.csv"))
  of_benchmark <- function(outcome) {
    own <- map(found[c("parts", "causes", "tests")], \(rows) {
      select(semi_join(rows, outcome, by = c("benchmark", "runtime")), -benchmark, -runtime)
    })
    shown <- c(
      "benchmark",
      "metric",
      "verdict",
      "overhead_pct",
      "ci_low_pct",
      "ci_high_pct",
      "outcome",
      "sentence"
    )
    c(as.list(outcome[shown]), own)
  }
  entries <- map(intersect(view$study$runtimes, found$outcomes$runtime), function(name) {
    outcomes <- filter(found$outcomes, runtime == name)
    own <- filter(differences, runtime == .env$name)[c("kind", "name", "value", "baseline_value", "class")]
    list(
      runtime = name,
      sentence = runtime_sentence(outcomes, own, is_recorded),
      benchmarks = map(seq_len(nrow(outcomes)), \(row) of_benchmark(outcomes[row, ])),
      differences = own
    )
  })
  write_whole_file(jsonlite::toJSON(entries, auto_unbox = TRUE, digits = NA, na = "null"), file)
}

explanation_points <- function(view) {
  slower <- filter(explanation(view)$outcomes, nzchar(sentence))
  tibble(lead = paste0(slower$runtime, ":", recycle0 = TRUE), text = slower$sentence)
}
