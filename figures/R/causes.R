# Words a confirmed cause, its fix, and the cost that is left. All of a sentence's numbers come from the same
# launches, so what is left follows from the gap and the share.

# The answer, the cautions and the explanation all need this, so the view keeps it.
found_causes <- function(view) {
  kept <- view$kept
  kept$causes <- if (is.null(kept$causes)) causes_found(view$study, view$analysis) else kept$causes
}

# The rows of each table that belong to the benchmark and runtime of `gap`.
of_gap <- function(tables, gap) {
  map(tables, \(rows) rows[gap_key(rows) == gap_key(gap), ])
}

# Whether experiments have taken the place of guesses, for each of the `rows`.
is_searched <- function(view, rows) {
  searches <- filter(found_causes(view)$searches, ending %in% c("finished", "budget"))
  gap_key(rows) %in% gap_key(searches)
}

show_share <- function(share) {
  if_else(is.finite(share), paste0(str_replace(round(100 * share), "-", "\u2212"), "%"), "?")
}

share_interval <- function(rows) {
  if_else(is.finite(rows$share_low), paste(show_share(rows$share_low), "to", show_share(rows$share_high)), "")
}

in_brackets <- function(interval) note_if(nzchar(interval), paste0(" (interval ", interval, ")"))

cause_label <- function(causes) clip_text(causes$label, 300)

origin_text <- function(causes) {
  case_when(
    causes$origin == "image" & causes$kind == "variable" ~ "set by the image",
    causes$origin == "image" ~ "from the image",
    causes$origin == "runtime" ~ "set by the runtime's file",
    causes$origin == "tool" ~ "from the container tool",
    causes$origin == "host" ~ "which the baseline has",
    .default = ""
  )
}

with_origin <- function(causes) join_words(cause_label(causes), origin_text(causes))

listed_causes <- function(causes) paste(with_origin(causes), collapse = ", and ")

# Names the benchmark, and its cell if it has several.
searched_place <- function(search, view) {
  cells <- filter(view$cells, benchmark == search$benchmark)
  cell <- semi_join(cells, search, by = intersect(cell_columns, names(search)))
  label <- clip_text(view$benchmarks$label[view$benchmarks$benchmark == search$benchmark], 40)
  if (nrow(cells) > 1 && nrow(cell) == 1) with_unit(label, str_remove(cell$cell_text, dagger)) else label
}

share_is <- function(rows, what) {
  share <- show_share(rows$share)
  amount <- if_else(round(100 * rows$share) > 100, paste0("all (", share, ")"), share)
  paste0(amount, " is ", what, in_brackets(share_interval(rows)))
}

relation_words <- c(
  add = "They add up.", together = "They act only together.", either = "Each is enough alone, so all must go."
)

# Causes that add up have a share each. Others have one share between them.
has_own_shares <- function(search) search$relation %in% c("", "add")

# The cost that is left follows from the share of all that was moved, which need not be the sum of the parts.
joint_sentence <- function(search, causes, needed) {
  if (search$about == "time" && has_own_shares(search) && nrow(causes) + nrow(needed) > 1) {
    paste0(
      "Moved together", claim_if(needed, " with ", in_a_row(cause_label(needed), Inf)), ", they account for ",
      show_share(search$share), in_brackets(share_interval(search)), "."
    )
  }
}

time_sentence <- function(search, causes, place) {
  launches <- if (nzchar(search$test)) paste("the test", one_line(search$test), "on") else "fresh launches of"
  shares <- if (has_own_shares(search)) {
    paste(share_is(causes, with_origin(causes)), collapse = ", and ")
  } else {
    share_is(search, listed_causes(causes))
  }
  gap <- show_percent(search$gap_pct, signed = FALSE)
  paste0("In ", launches, " ", place, ", it was slower by ", gap, ", of which ", shares, ".")
}

# Names the causes that were undone: by a pronoun if all were.
undone_words <- function(causes) {
  undone <- filter(causes, direction == "undo")
  pronoun <- if (nrow(causes) > 1) "these" else "that"
  if (nrow(undone) < nrow(causes)) in_a_row(cause_label(undone), Inf) else pronoun
}

left_sentence <- function(search, causes, baseline) {
  if (!any(causes$direction == "undo")) {
    return(NULL)
  }
  left <- if (search$about == "output") {
    paste0("they are those of ", baseline)
  } else if (is.na(search$left_pct)) {
    "the overhead left has not been measured"
  } else {
    interval <- show_interval(search$left_low_pct, search$left_high_pct)
    paste0("the overhead left is ", show_percent(search$left_pct), in_brackets(interval))
  }
  paste0("With ", undone_words(causes), " undone, ", left, ".")
}

applied_sentence <- function(causes, baseline) {
  applied <- filter(causes, direction == "apply")
  sentence_if(
    applied, "The test gave ", in_a_row(cause_label(applied), Inf), " to ", baseline,
    ", so what the runtime gains without ", if (nrow(applied) > 1) "them" else "it",
    " is not measured, and no fix was written for that"
  )
}

fix_sentences <- function(search, causes, needed) {
  change <- function(origin, place) {
    lines <- unique(clip_text(causes$line[causes$origin == origin & nzchar(causes$line)], 600))
    if (length(lines) > 0) paste0("In ", place, ", change or remove: ", paste(lines, collapse = "; "), ".")
  }
  lasting <- c(change("image", "the image"), change("runtime", "the runtime's own file"))
  c(
    lasting,
    if (nzchar(search$fix) && any(causes$direction == "undo")) {
      paste0(
        if (length(lasting) > 0) "Until then, the" else "The", " fix is the runtime file ", search$fix,
        " in the results folder",
        claim_if(needed, ", which must also undo ", in_a_row(cause_label(needed), Inf)), "."
      )
    }
  )
}

# What the answer says of one search. `own` holds its `causes` and `switches`.
search_sentences <- function(search, own, view) {
  place <- searched_place(search, view)
  if (search$outcome != "confirmed") {
    return(no_cause_sentence(search, own$switches, place))
  }
  causes <- own$causes
  needed <- filter(own$switches, state == "needed")
  baseline <- one_line(baseline_label(view))
  c(
    if (search$about == "output") {
      paste0("Its results on ", place, " differ because of ", listed_causes(causes), ".")
    } else {
      time_sentence(search, causes, place)
    },
    if (nzchar(search$relation)) relation_words[[search$relation]],
    joint_sentence(search, causes, needed),
    if (any(causes$members > 1)) "The budget ended before the search could tell which.",
    left_sentence(search, causes, baseline), applied_sentence(causes, baseline),
    fix_sentences(search, causes, filter(needed, direction == "undo"))
  )
}

# The sentences of a runtime's searches that confirmed a cause, or of those that did not. A fix that serves
# several benchmarks is named once.
cause_sentences <- function(view, runtime, is_confirmed) {
  found <- found_causes(view)
  searches <- found$searches[found$searches$runtime == runtime, ]
  searches <- searches[(searches$outcome == "confirmed") == is_confirmed, ]
  said <- unlist(map(seq_len(nrow(searches)), function(row) {
    search_sentences(searches[row, ], of_gap(found[c("causes", "switches")], searches[row, ]), view)
  }))
  said[!(duplicated(said) & str_detect(said, "^(The fix|In the (image|runtime's))"))]
}
