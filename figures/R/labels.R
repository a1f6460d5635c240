# Gives the study's own words for things: its title, its authors and its runtimes' labels.

manifest_text <- function(manifest, key) one_line(unlist(manifest[[key]]))

# A label in `given` comes before the study's, and that before the one in the runtime's file.
runtime_labels <- function(study, given = NULL) {
  own <- records(study$manifest[["runtimes"]], c("name", "label"))
  known <- c(unlist(given), unlist(study$manifest[["labels"]]), set_names(own$label, own$name))
  known <- known[nzchar(one_line(known))]
  labels <- set_names(one_line(known[study$runtimes]), study$runtimes)
  control <- intersect(study$settings$control, study$runtimes)
  if (length(control) == 1 && !nzchar(labels[control]) && study$settings$baseline %in% names(known)) {
    labels[control] <- paste(one_line(known[study$settings$baseline]), "again")
  }
  set_names(make.unique(if_else(nzchar(labels), labels, study$runtimes), sep = " #"), study$runtimes)
}

label_of <- function(view, runtimes) coalesce(unname(view$labels[runtimes]), runtimes)

runtimes_are <- function(view, runtimes) {
  paste(in_a_row(label_of(view, runtimes), 4), if (length(runtimes) > 1) "are" else "is")
}

baseline_label <- function(view) label_of(view, view$settings$baseline)

# The CSV file keeps the names, as does the table that says what each name stands for.
with_runtime_labels <- function(table, view) {
  if (table$name != "runtimes") {
    table$shown <- mutate(table$shown, across(any_of(c("Runtime", "Extends")), \(name) label_of(view, name)))
  }
  table
}

report_title <- function(view) {
  own <- paste(manifest_text(view$study$manifest, "title"), collapse = " ")
  if (nzchar(own)) own else join_words("What the runtimes cost", study_name(view$study), sep = ": ")
}

byline <- function(view, more = "") {
  manifest <- view$study$manifest
  began <- str_sub(paste(manifest_text(manifest, "created"), collapse = " "), 1, 10)
  join_words(in_a_row(manifest_text(manifest, "authors"), Inf), began, more, sep = " \u00b7 ")
}
