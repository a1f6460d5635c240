# Says what a reader must know about a study's rounds and its budget.

turns_cautions <- function(view) {
  study <- view$study
  whole <- warned_launches(study, "without-turns")
  blocks <- nrow(distinct(whole[c(cell_columns, "block")]))
  first <- filter(each_warning(head(whole, 1)), code == "without-turns")$warning
  in_rounds <- filter(study$measurements, metric == first_round_metric)$run_id
  bind_rows(
    caution(
      blocks > 0, paste(how_many(blocks, "block"), "could not take turns."),
      "Whole launches are valid but less precise. The first one's warning: ", one_line(first[1]), "."
    ),
    caution(
      !all(in_rounds %in% study$rounds$run_id), "rounds.csv is missing or cut.",
      "Launches without their rounds count by their plain means, which give wider intervals. Run collect."
    )
  )
}

show_amount <- function(seconds, spending) {
  if (isTRUE(spending$counts_nodes)) {
    paste(plain_numbers(signif(seconds / 3600, 2)), "node-hours")
  } else if (seconds < 600) {
    paste(round(seconds), "s")
  } else {
    paste(show_count(seconds / 60), "minutes")
  }
}

budget_caution <- function(view) {
  spending <- view$settings$spending
  open <- sum(view$summary$verdict == "inconclusive")
  caution(
    is.numeric(spending$to_settle) && open > 0,
    paste("The budget left", open, "of", how_many(nrow(view$summary), "pooled verdict"), "inconclusive."),
    "The jobs took ", show_amount(spending$spent, spending), ", and settling the rest would take about ",
    show_amount(spending$to_settle, spending), " more."
  )
}
