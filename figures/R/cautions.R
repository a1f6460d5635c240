# Lists what a reader must know before trusting the verdicts. Each caution has a `lead` and a `text`.

caution <- function(when, lead, ...) if (isTRUE(when)) tibble(lead = lead, text = paste0(...))

progress_cautions <- function(view) {
  study <- view$study
  pending <- nrow(pending_launches(study))
  lost <- lost_launches(study)
  failed <- filter(lost, status != "incomplete")
  incomplete <- filter(lost, status == "incomplete")
  unavailable <- records(study$manifest[["unavailable"]], "name")$name
  bind_rows(
    caution(
      pending > 0, "The study is not finished.", how_many(pending, "launch is", "launches are"),
      " still pending, so every figure and verdict may change."
    ),
    caution(
      nrow(failed) > 0, paste(how_many(nrow(failed), "launch", "launches"), "gave no valid result"),
      "(", in_a_row(unique(failed$runtime), 4), "). Only valid launches count; the report gives the reasons."
    ),
    caution(
      nrow(incomplete) > 0, paste(how_many(nrow(incomplete), "launch is", "launches are"), "incomplete"),
      "(", in_a_row(unique(incomplete$runtime), 4), "): still running, or interrupted."
    ),
    caution(
      length(unavailable) > 0, "Could not run here:", in_a_row(unavailable, 32),
      ". The report gives the reasons."
    )
  )
}

# The report says that no outlier is dropped. That is false if someone deleted rows from measurements.csv.
removed_caution <- function(view) {
  study <- view$study
  valid <- filter(study$runs, status == "ok")
  gone <- filter(valid, !run_id %in% c(study$measurements$run_id, study$described$run_id))
  caution(
    nrow(gone) > 0 && nrow(gone) < nrow(valid), "Valid launches were removed from measurements.csv:",
    in_a_row(gone$run_id, 3), ". Choosing among launches by their results makes the verdicts unsound."
  )
}

untraced_caution <- function(view) {
  untraced <- untraced_launches(view$study)$run_id
  caution(
    length(untraced) > 0,
    paste(how_many(length(untraced), "launch", "launches"), "can no longer be traced to raw output:"),
    in_a_row(untraced, 3), ". The values still count, but the output under runs/ is missing or unreadable, ",
    "so they cannot be checked again. The report lists each such launch."
  )
}

precision_caution <- function(view) {
  asked <- first_given(view$settings$precision, Inf)
  wide <- filter(view$comparisons, headline, paired) |>
    mutate(width = expm1((log_ratio(ci_high_pct) - log_ratio(ci_low_pct)) / 2)) |>
    filter(width > asked)
  caution(
    nrow(wide) > 0,
    paste(how_many(n_distinct(wide$cell), "cell is", "cells are"), "less precise than asked."),
    "The study asks for a half-width of ", show_fraction(asked), ", and the widest is ",
    show_upper_end(0, 100 * max(wide$width)),
    ". Run sweep again. If a cell has reached max_repetitions, raise that first."
  )
}

plan_warnings <- function(view) one_line(unlist(view$study$manifest[["warnings"]]))

plan_caution <- function(view) {
  warned <- plan_warnings(view)
  caution(
    length(warned) > 0, "The plan came with a warning.", warned[1],
    if (length(warned) > 1) paste(" The Method section has", show_count(length(warned) - 1), "more.")
  )
}

# A significant difference in the control matters even if it is small enough to be `equivalent`.
control_differences <- function(view) {
  settings <- view$settings
  differs <- function(rows) filter(rows, runtime %in% settings$control, p_adjusted < settings$alpha / 2)
  list(pooled = differs(view$summary), single = differs(view$comparisons))
}

control_caution <- function(view) {
  found <- control_differences(view)
  where <- c(
    if (nrow(found$pooled) > 0) paste("on", each_with_interval(found$pooled)),
    if (nrow(found$single) > 0) paste("in", how_many(nrow(found$single), "single comparison"))
  )
  caution(
    length(where) > 0, "The control itself differs.", view$settings$control, " is ", view$settings$baseline,
    " under another name, yet it differs significantly ", paste(where, collapse = ", and "),
    ". Distrust differences of that size: something besides the runtime varies."
  )
}

# These facts are known only once a job runs, so `sweep` cannot reject a change to them beforehand.
unlike_nodes_caution <- function(view) {
  manifest <- view$study$manifest
  nodes <- records(manifest[["nodes"]], c("cpu", "kernel", "governor")) |> titled("CPU", "kernel", "governor")
  runtimes <- records(manifest[["runtimes"]], c("name", "daemon_version"))
  daemons <- set_names(runtimes$daemon_version, sprintf("%s's daemon", runtimes$name))
  seen <- c(map(nodes, unique), map(daemons, \(versions) str_split_1(versions, fixed(" or "))))
  mixed <- keep(seen, \(values) length(values) > 1)
  caution(
    length(mixed) > 0, "The nodes were not all alike.", "They differed in ",
    in_a_row(paste0(names(mixed), " (", map_chr(mixed, list_some, "manifest.json"), ")")),
    ". The results mix these, and a runtime's cost may depend on them."
  )
}

design_cautions <- function(view) {
  cells <- filter(view$cells, cell %in% view$launches$cell)
  crowded <- sum(cells$overcommitted)
  overcommitted <- paste0(
    "In ", crowded, " of ", how_many(nrow(cells), "cell"), " ranks shared cores (overcommitted: the report ",
    "shades them, or marks them ", dagger, ")."
  )
  embedded <- isTRUE(as.list(view$study$manifest[["site"]])[["embedded"]])
  marked <- filter(view$comparisons, nzchar(confounders))
  confounded <- marked$runtime
  is_tested <- all(is_searched(view, marked))
  compared <- filter(view$comparisons, n > 0)
  bind_rows(
    caution(
      embedded, "The nodes shared one machine,",
      "so these are not a cluster's timings, especially between nodes.", if (crowded > 0) " ",
      if (crowded > 0) overcommitted
    ),
    caution(!embedded && crowded > 0, "Some cells were overcommitted.", overcommitted),
    caution(
      length(confounded) > 0, "Some verdicts are confounded (*).", "More than the runtime differed between ",
      "launches of ", view$settings$baseline, " and ", in_a_row(unique(confounded)),
      if (is_tested) ". The answer says what tests of that found." else ", and that may be the cause.",
      if (any(nzchar(runtime_purpose(view, unique(confounded))))) " The difference may also be intended."
    ),
    caution(
      !all(compared$paired), paste(if (any(compared$paired)) "Some" else "The", "launches are unpaired."),
      "They did not run in shared blocks, so a machine that changed between them would look like overhead."
    )
  )
}

cautions <- function(view) {
  bind_rows(
    tibble(lead = character(), text = character()),
    progress_cautions(view), answer_notes(view), removed_caution(view), untraced_caution(view),
    precision_caution(view), control_caution(view), turns_cautions(view), budget_caution(view),
    unlike_nodes_caution(view), program_cautions(view), design_cautions(view), plan_caution(view)
  )
}
