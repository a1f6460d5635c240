# A runtime that was added to a finished study ran in blocks of its own, beside the baseline and the control.
# Each addition is analysed apart, so that it changes no earlier result.

# Returns a study for the first runtimes and one for each addition. A part's blocks follow its `offset`, and
# its `own` runtimes are those that began there. Against another baseline, the study stays whole.
study_parts <- function(study) {
  added <- unlist(study$manifest[["added"]])
  baseline <- study$settings$baseline
  if (length(added) == 0 || !identical(baseline, study$manifest[["analysis"]][["baseline"]])) {
    return(list(c(study, list(offset = 0, own = study$runtimes))))
  }
  offsets <- sort(unique(c(0, added)))
  begins <- coalesce(unname(added[study$runtimes]), 0)
  map(offsets, function(offset) {
    within <- function(table) table[offsets[findInterval(coalesce(table$block, 1L) - 1, offsets)] == offset, ]
    part <- modify_at(study, c("measurements", "plan", "runs"), within)
    part$runtimes <- intersect(study$runtimes, c(baseline, part$plan$runtime, part$measurements$runtime))
    part$runtimes <- intersect(study$runtimes, c(part$runtimes, study$runtimes[begins == offset]))
    c(part, list(offset = offset, own = study$runtimes[begins == offset]))
  })
}

# The estimates of all runtimes, each from its own blocks.
study_estimates <- function(study) {
  bind_rows(map(study_parts(study), \(part) filter(estimate_study(part)$estimates, runtime %in% part$own)))
}

# The control keeps the result of its first blocks. Its later ones only check the added runtimes' blocks.
join_parts <- function(analyses, parts, study) {
  own <- map2(analyses, parts, function(analysis, part) {
    doubted <- filter(analysis$summary, control, !runtime %in% part$own, verdict %in% c("slower", "faster"))
    analysis$summary <- mutate(analysis$summary, note = join_notes(
      note, note_if(benchmark %in% doubted$benchmark, "in its blocks, the control differs from the baseline")
    ))
    map(analysis[names(analysis) != "varied"], \(table) filter(table, runtime %in% part$own))
  })
  joined <- map(set_names(names(own[[1]])), \(name) bind_rows(map(own, name)))
  c(
    modify_at(joined, c("comparisons", "summary", "first_rounds", "pairs"), in_study_order, study),
    analyses[[1]]["varied"]
  )
}
