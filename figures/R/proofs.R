# Says what the launches did not prove. These notes end the answer, and open the cautions.

# Gives each launch once for each of its warnings, with that one's text in `warning` and its `code`.
# A table of format 1 or 2 has no codes until it is collected again.
each_warning <- function(runs) {
  warned <- filter(runs, nzchar(warnings))
  texts <- strsplit(warned$warnings, "; ", fixed = TRUE)
  codes <- map2(strsplit(warned$warning_codes, " ", fixed = TRUE), lengths(texts), \(own, n) own[seq_len(n)])
  each <- warned[rep(seq_along(texts), lengths(texts)), ]
  mutate(each, warning = as.character(unlist(texts)), code = as.character(unlist(codes)))
}

# The valid launches that have a warning with this code.
warned_launches <- function(study, code) {
  filter(study$runs, status == "ok", str_detect(warning_codes, paste0("(^| )", code, "( |$)")))
}

under_runtimes <- function(launches) {
  one_line(in_a_row(unique(paste(launches$benchmark, "under", launches$runtime)), 4))
}

output_notes <- function(study) {
  drifting <- warned_launches(study, "drifts-apart")
  accepted <- warned_launches(study, "any-output")
  bind_rows(
    caution(
      nrow(drifting) > 0, "Some outputs drift apart.", "Those of ", under_runtimes(drifting),
      " start like the baseline's and cover the same steps, as a chaotic program's do. That counts as the ",
      "same work."
    ),
    caution(
      nrow(accepted) > 0, "Any output was accepted.", "With same_output = false, nothing proves that ",
      under_runtimes(accepted), " did the same work as the baseline."
    )
  )
}

# A block in which a launch crashed is run again, so its valid launches do not show the crash.
crash_note <- function(study) {
  crashed <- filter(study$runs, cause == "crash")
  caution(
    nrow(crashed) > 0, paste0(how_many(nrow(crashed), "launch", "launches"), " crashed:"),
    under_runtimes(crashed), ". The figures come from the launches that ended well. The first reason: ",
    str_remove(clip_text(crashed$reason[1], 200), "[.]$"), "."
  )
}

is_imported <- function(runs) str_starts(runs$run_id, "import-")

imported_note <- function(study) {
  imported <- is_imported(filter(study$runs, status == "ok"))
  caution(
    any(imported), paste(if (all(imported)) "The" else "Some", "runs were imported."),
    "Nothing proves that they ran in the runtime that is named, did the same work, or ran in a fair order."
  )
}

# What this release proves of a sweep, and the earlier ones did not, as far as it applies to this study.
unproved_claims <- function(view) {
  study <- view$study
  manifest <- study$manifest
  unchecked <- names(keep(as.list(manifest[["benchmarks"]]), \(keys) length(keys[["passed"]]) == 0))
  unchecked <- intersect(unchecked, view$launches$benchmark)
  boxed <- records(manifest[["runtimes"]], c("name", "image_sha256", "command")) |>
    filter(nzchar(image_sha256) | str_detect(command, fixed("{image}")), name %in% view$launches$runtime)
  in_turns <- nrow(study$rounds) > 0
  c(
    if (length(unchecked) > 0) paste("that each runtime did the same work on", in_a_row(unchecked, 3)),
    claim_if(boxed, "that ", in_a_row(boxed$name, 3), " ran inside the image, with its own settings"),
    if (isFALSE(as.list(manifest[["single_copy"]])[[view$settings$baseline]])) {
      "that the baseline ran at its own speed (its single-copy transfers were off)"
    },
    if (in_turns) "that the rounds agree with sustained launches and hide no stalls",
    "that the order of launches was balanced"
  )
}

released_note <- function(view) {
  swept <- !is_imported(view$study$runs)
  caution(
    view$settings$released_method && any(swept) && any(view$comparisons$n > 0),
    "An earlier release measured this study.", "It did not prove ",
    one_line(paste(unproved_claims(view), collapse = ", nor ")), ". A new sweep does."
  )
}

answer_notes <- function(view) {
  bind_rows(
    tibble(lead = character(), text = character()),
    crash_note(view$study), output_notes(view$study), released_note(view), imported_note(view$study)
  )
}
