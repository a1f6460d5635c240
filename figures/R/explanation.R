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

most_candidates <- 5

candidate_text <- function(causes) {
  shown <- \(value) if_else(str_starts(value, "hmac:"), "a hidden value", clip_text(value, 60))
  str_trim(paste0(
    causes$kind, " ", one_line(causes$name), ": ", shown(causes$value), ", against ",
    shown(causes$baseline_value), note_if(causes$class == "nature", ", as containers do"), ". ",
    causes$meaning,
    recycle0 = TRUE
  ))
}

test_text <- function(tests) {
  paste0(
    "A test of ", one_line(tests$tested), " accounts for ", show_share(tests$share), " of the gap",
    in_brackets(share_interval(tests)), ": ", tests$outcome, ".",
    recycle0 = TRUE
  )
}

gap_sentence <- function(outcome, baseline) {
  interval <- in_brackets(show_interval(outcome$ci_low_pct, outcome$ci_high_pct))
  paste0(outcome$benchmark_label, switch(outcome$verdict,
    `no verdict` = paste(" gives other results than under", one_line(baseline)),
    slower = paste0(" is slower by ", show_percent(outcome$overhead_pct, signed = FALSE), interval),
    paste0(" is ", outcome$verdict, claim_if(
      filter(outcome, !is.na(overhead_pct)), " as a whole, at ", show_percent(outcome$overhead_pct), interval
    ))
  ), ".")
}

outcome_sentence <- function(outcome, own, view) {
  running <- filter(own$parts, part != "start" | outcome$metric %in% "launch_s", estimate > 0)
  time <- if (outcome$metric %in% "launch_s") "its extra time" else "its extra time after start-up"
  largest <- part_labels[running$part[which.max(running$estimate)]]
  paste(collapse = " ", c(
    if (!identical(own$searches$about, "output")) gap_sentence(outcome, view$settings$baseline),
    if (nrow(own$searches) > 0) {
      search_sentences(own$searches, list(causes = own$confirmed, switches = own$switches), view)
    },
    if (outcome$verdict == "slower") sentence_if(running, "The largest part of ", time, " is ", largest),
    test_text(filter(own$tests, !test %in% own$searches$test)),
    if (outcome$outcome == "untested") "No cause has been tested."
  ))
}

# The explanation of explain_study(), with its texts. The report needs it twice, so the view keeps it.
explanation <- function(view) {
  kept <- view$kept
  kept$explanation <- if (is.null(kept$explanation)) worded_explanation(view) else kept$explanation
}

# These hold the details of each row of `outcomes`.
gap_tables <- c("parts", "causes", "tests", "confirmed", "searches", "switches", "traces")

worded_explanation <- function(view) {
  searched <- found_causes(view)
  found <- c(explain_study(view$study, view$analysis, searched), searched[c("searches", "switches")])
  found$traces <- trace_findings(view)
  found$outcomes <- labelled(found$outcomes, view)
  found$parts <- mutate(
    found$parts,
    label = unname(part_labels[part]),
    shown = paste(show_ms(estimate), "ms", recycle0 = TRUE),
    shown_interval = if_else(is.finite(low), paste(show_ms(low), "to", show_ms(high)), "")
  )
  found$causes$text <- candidate_text(found$causes)
  found$outcomes$sentence <- map_chr(seq_len(nrow(found$outcomes)), function(row) {
    outcome <- found$outcomes[row, ]
    is_open <- outcome$outcome != "nothing to explain"
    if (is_open) outcome_sentence(outcome, of_gap(found[gap_tables], outcome), view) else ""
  })
  found
}

# Counts the differences, and names each.
counted_differences <- function(differences, one, many) {
  names <- map_chr(split(one_line(differences$name), differences$kind), paste, collapse = ", ")
  listed <- paste(names(names), names, collapse = "; ")
  claim_if(differences, how_many(nrow(differences), one, many), " (", listed, ")")
}

runtime_sentence <- function(outcomes, differences, is_recorded) {
  of <- \(class) differences[differences$class == class, ]
  open <- sum(outcomes$verdict == "inconclusive")
  paste0(
    if (all(outcomes$control)) "It is the control, so there is nothing to explain. ",
    if (!any(outcomes$control | outcomes$verdict %in% c("slower", "no verdict"))) {
      paste0("No benchmark is shown to be slower", if (open > 0) paste0(" (", open, " inconclusive)"), ". ")
    },
    if (!is_recorded) {
      "This folder has no record of the processes."
    } else if (nrow(differences) == 0 && any(outcomes$verdict == "no verdict")) {
      paste0("It did other work than the baseline on ", named(filter(outcomes, verdict == "no verdict")), ".")
    } else if (nrow(differences) == 0) {
      "Its process showed no difference from the baseline's."
    } else {
      nature <- paste(c("thing", "things"), "that containers differ in by nature")
      counts <- c(
        counted_differences(of("confounder"), "confounder", "confounders"),
        counted_differences(of("nature"), nature[1], nature[2])
      )
      paste0("Its process differed from the baseline's in ", paste(counts, collapse = ", and in "), ".")
    }
  )
}

# One benchmark's entry in the JSON, which docs/reference/files.md describes.
explained_benchmark <- function(outcome, found) {
  own <- of_gap(found[gap_tables], outcome)
  search <- own$searches
  plain <- map(own, \(rows) select(rows, -benchmark, -runtime))
  shown <- select(outcome, benchmark, metric, verdict, ends_with("_pct"), "outcome", sentence)
  c(
    as.list(shown), plain[setdiff(gap_tables, "searches")],
    compact(list(
      search = if (nrow(search) > 0) as.list(plain$searches),
      points = if (nrow(search) > 0) search_points(search, own$switches),
      `next` = next_step(outcome$outcome, search, own$confirmed)
    ))
  )
}

write_explanation <- function(view, file) {
  found <- explanation(view)
  differences <- distinct(view$study$differences, runtime, kind, name, .keep_all = TRUE)
  is_recorded <- file.exists(file.path(view$study$dir, "differences.csv"))
  entries <- map(intersect(view$study$runtimes, found$outcomes$runtime), function(name) {
    outcomes <- filter(found$outcomes, runtime == name)
    own <- filter(differences, runtime == .env$name)[c("kind", "name", "value", "baseline_value", "class")]
    list(
      runtime = name,
      sentence = runtime_sentence(outcomes, own, is_recorded),
      benchmarks = map(seq_len(nrow(outcomes)), \(row) explained_benchmark(outcomes[row, ], found)),
      differences = own
    )
  })
  write_whole_file(jsonlite::toJSON(entries, auto_unbox = TRUE, digits = NA, na = "null"), file)
}

explanation_points <- function(view) {
  open <- filter(explanation(view)$outcomes, nzchar(sentence))
  tibble(lead = paste0(open$runtime, ":", recycle0 = TRUE), text = open$sentence)
}
