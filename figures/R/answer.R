# Assembles the answer that the terminal, the brief, the page and the summary all show.

nothing_compared <- function(view) {
  baseline <- view$settings$baseline
  measured <- intersect(view$study$runtimes, view$launches$runtime)
  if (length(measured) == 0) {
    "No launch has given a valid result, so there is nothing to compare."
  } else if (!baseline %in% measured) {
    paste0("Nothing is compared: the baseline, ", baseline, ", has no valid launch. See --baseline.")
  } else if (any(view$study$runs$cause == "other-work")) {
    NULL # The runtime was measured, and its sentence says why it is not compared.
  } else if (length(measured) == 1) {
    paste0("Only ", baseline, " was measured, so there is nothing to compare it with.")
  } else if (all(measured %in% c(baseline, view$settings$control))) {
    paste0("Only ", baseline, " and its control were measured: this shows the machine's noise.")
  } else if (all(view$comparisons$n == 0)) {
    paste0("Nothing is compared: no runtime shares a cell and a block with ", baseline, ".")
  }
}

answer_key <- function(view, entries, grid) {
  paste(c(
    paste0(
      "Overhead is the extra time for the same work against ", one_line(baseline_label(view)),
      if (any(entries$cells > 1, na.rm = TRUE)) ", as a mean over each benchmark's cells",
      ". Equivalent means within ", show_fraction(view$settings$margin), "."
    ),
    if (any(entries$judged_by == "typical", na.rm = TRUE)) {
      "In turns, the table has the typical round, unless stalls or sustained running showed more."
    },
    slices_sentences(view), cold_start_key(view),
    if (any(grid$verdict == "inconclusive")) "Inconclusive leaves the cost open.",
    if (any(nzchar(grid$mark))) "* Confounded.",
    if (any(str_ends(grid$overhead, unpooled_mark))) {
      paste(unpooled_mark, "The worst single comparison, because nothing is pooled.")
    }
  ), collapse = " ")
}

answer <- function(view) {
  entries <- answer_entries(view)
  grid <- entry_grid(view, entries)
  list(
    lead = one_line(first_given(nothing_compared(view), "")),
    sentences = mutate(answer_sentences(view, entries), label = label_of(view, runtime)),
    table = grid,
    advice = advice(view, entries),
    key = if (nrow(grid) > 0) answer_key(view, entries, grid) else "",
    notes = with(answer_notes(view), paste(lead, text))
  )
}

values_key <- function(view) {
  paste0(
    "The values are the baseline's", if (any(view$summary$cells > 1)) " geometric mean over cells",
    ", and that with each overhead applied."
  )
}

headline <- function(view) {
  said <- answer(view)
  str_trim(paste(c(said$lead, said$sentences$text), collapse = " "))
}

# The commands print the answer from this file, so that its wording has one source.
write_answer <- function(answer, file) {
  answer$sentences <- answer$sentences[c("runtime", "text")]
  answer$notes <- I(answer$notes)
  write_whole_file(as.character(jsonlite::toJSON(answer, auto_unbox = TRUE, pretty = TRUE)), file)
}
