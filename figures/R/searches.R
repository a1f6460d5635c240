# Words what a search has ruled out or left open, and what to do next.

state_labels <- c(
  suspected = "Suspected, and not confirmed",
  minor = "Moved the time, and not confirmed",
  `ruled out` = "Ruled out",
  `not movable` = "Could not be moved",
  untested = "Not tested"
)

no_cause_sentence <- function(search, switches, place) {
  counted <- function(states, verb, after = "") {
    n <- sum(switches$state %in% states)
    if (n > 0) paste0(verb, " ", how_many(n, "difference"), after)
  }
  counts <- c(
    counted("ruled out", "ruled out"), counted("not movable", "could not move"),
    counted(c("suspected", "minor", "untested"), "left", " open")
  )
  paste0("A search on ", place, switch(search$ending,
    `no gap` = " did not find the gap again in fresh launches.",
    broken = " could not measure, since launches with nothing moved failed.",
    paste0(
      " confirmed no cause", if (search$ending == "budget") " within its budget", ".",
      if (length(counts) > 0) paste0(" It ", in_a_row(counts), ", which switches.csv names.")
    )
  ))
}

state_point <- function(rows, lead) {
  labels <- clip_text(rows$label, 110)
  is_lack <- str_starts(labels, "the lack of ")
  if (rows$state[1] != "not movable" && sum(is_lack) > 1) {
    lacks <- paste(str_remove(labels[is_lack], "the lack of "), collapse = ", ")
    labels <- c(labels[!is_lack], paste("the lack of each of", lacks))
  }
  if (rows$state[1] == "not movable") {
    reasons <- str_remove(clip_text(rows$reason, 200), "[.]$")
    labels <- imap_chr(split(labels, reasons), \(own, reason) with_unit(paste(own, collapse = ", "), reason))
  }
  if (rows$state[1] == "ruled out" && all(is.finite(rows$at_most))) {
    lead <- paste0(lead, " (none has over ", show_share(max(rows$at_most, 0.01)), " of the gap)")
  }
  tibble(lead = paste0(lead, ":"), text = paste0(paste(labels, collapse = "; "), "."))
}

# Names every switch that is no confirmed cause, by what is known of it.
search_points <- function(search, switches) {
  states <- intersect(names(state_labels), switches$state)
  bind_rows(
    tibble(lead = character(), text = character()),
    caution(
      is.finite(search$reach) && search$outcome != "confirmed" && search$ending != "no gap", "Within reach:",
      "moving all that can be moved took away ", show_share(search$reach), " of the gap."
    ),
    map(states, \(one) state_point(filter(switches, state == one), state_labels[[one]]))
  )
}

# Returns the `text`, and the `action` for which the command line gives the command. NULL if all is found.
next_step <- function(outcome, search, causes) {
  step <- \(action, ...) list(action = action, text = paste0(...))
  if (outcome %in% c("nothing to explain", "confirmed") && !any(causes$members > 1)) {
    NULL
  } else if (nrow(search) == 0 || nzchar(search$test)) {
    step("test", "To find the cause by experiment:")
  } else if (search$ending == "budget") {
    step("test", "To go on from where the budget ended:")
  } else if (search$ending == "no gap") {
    step("measure again", "The gap may have come from the machine's state. To measure and search again:")
  } else if (search$ending == "broken") {
    step("none", "The column 'reason' of experiments.csv says why they failed.")
  } else if (search$outcome == "not confirmed") {
    step("measure again", "The fresh launches may have been too noisy. Try again when it is quieter:")
  } else {
    step(
      "none", "The ", if (outcome == "partly confirmed") "rest" else "cause",
      " may lie in what could not be moved, in many small things, or in something that is not recorded. ",
      'To test a change of your own, write a runtime with explains = "', search$runtime,
      '": see docs/guide/3-your-application.md#a-test-of-your-own.'
    )
  }
}
