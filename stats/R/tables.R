# Reading and writing the tables of a results folder.
# Empty text is "" and an empty number is NA. The text "NA" is a name like any other.

# These columns identify a cell. `ranks` separates imported runs whose nodes and ppn are unknown.
cell_columns <- c("benchmark", "nodes", "ppn", "threads", "threading", "size", "ranks")
series_columns <- c("benchmark", "metric", "runtime")
fact_columns <- c(
  "executable", "mpi", "blas", "cpu_masks", "threads", "mpi_settings", "transport", "memlock", "work",
  "tuning", "gpus"
)

result_columns <- c(
  "metric", "runtime", "baseline", "n", "baseline_mean", "runtime_mean", "overhead_pct", "ci_low_pct",
  "ci_high_pct", "p_worse", "p_worse_welch", "p_adjusted", "p_equivalent", "p_noninferior", "verdict",
  "confounders"
)
bound_columns <- c(
  "bound_pct", "typical_pct", "total_pct", "judged_by", "doubt", "rounds_seen", "rounds_needed",
  "watched_s", "runtime_estimate", "sustained", "turns_pct", "sustained_pct"
)
comparison_columns <- c(
  setdiff(cell_columns, "ranks"), result_columns,
  "ranks", "unit", "note", "blocks_needed", "paired", "headline", "stopped_early", bound_columns
)
summary_columns <- c(
  "benchmark", setdiff(result_columns, "p_worse_welch"),
  "unit", "note", "blocks_needed", "paired", "cells", "cells_slower", "cells_faster", "control", "alpha",
  "margin", "stopped_early", bound_columns, "cells_above", "cells_suspect",
  paste0("worst_", c(cell_columns[-1], "pct", "ci_low_pct", "ci_high_pct", "verdict")),
  paste0("first_round_", c("pct", "ci_low_pct", "ci_high_pct", "verdict"))
)

# Column types: c text, i integer, d double, l logical.
launch_types <- c(
  run_id = "c", block = "i", runtime = "c", benchmark = "c", nodes = "i", ppn = "i", threads = "i",
  threading = "c", size = "d", ranks = "i"
)
table_types <- list(
  measurements = c(launch_types, metric = "c", value = "d", unit = "c"),
  rounds = c(run_id = "c", round = "i", metric = "c", value = "d"),
  plan = c(launch_types, p = "i", q = "i", overcommitted = "l", also = "c"),
  runs = c(
    launch_types,
    attempt = "i", job_id = "c", nodelist = "c", status = "c", reason = "c", warnings = "c", started = "d",
    cause = "c", identity = "c", raw_bytes = "d", traced = "l", warning_codes = "c"
  ),
  environment = set_names(rep("c", length(fact_columns) + 1), c("run_id", fact_columns)),
  resources = c(
    run_id = "c", max_rss_bytes = "d", user_s = "d", system_s = "d", queue_wait_s = "d", helper_cpu_s = "d",
    helper_rss_bytes = "d", total_rss_bytes = "d"
  ),
  differences = c(
    launch_types[cell_columns],
    runtime = "c", baseline = "c", kind = "c", name = "c", value = "c", baseline_value = "c", id = "c",
    class = "c", weight = "d", parts = "c", meaning = "c"
  ),
  metrics = c(metric = "c", label = "c", unit = "c", better = "c"),
  benchmarks = c(benchmark = "c", label = "c", headline = "c", level = "c", size_unit = "c")
)
required_columns <- list(
  measurements = c("runtime", "benchmark", "metric", "value"),
  rounds = c("run_id", "round", "metric", "value"),
  plan = c("run_id", "runtime", "benchmark"),
  runs = c("run_id", "runtime", "benchmark", "status"),
  environment = "run_id",
  resources = "run_id",
  differences = c("runtime", "baseline", "benchmark", "kind", "name", "class"),
  metrics = c("metric", "better"),
  benchmarks = "benchmark"
)

# In a CSV file, an apostrophe before = + - or @ stops a spreadsheet from running the text as a formula.
# It belongs to the file and not to the text, so reading removes it and writing puts it back.
without_formula_guard <- function(text) sub("^'(?=[=+@-])", "", text, perl = TRUE)
with_formula_guard <- function(text) sub("^(?=[=+@-])", "'", text, perl = TRUE)

parse_column <- function(text, type, column, file) {
  if (type == "c") {
    return(without_formula_guard(text))
  }
  value <- if (type == "l") as.logical(tolower(text)) else suppressWarnings(as.numeric(text))
  fits <- is.finite(value) & (type != "i" | (value == round(value) & abs(value) <= .Machine$integer.max))
  bad <- which(nzchar(text) & !fits)
  if (length(bad) > 0) {
    wanted <- c(i = "a whole number", d = "a number with a decimal point", l = "true or false")[[type]]
    stop_input(file, ", row ", bad[1] + 1, ": ", column, " is '", text[bad[1]], "'. Write ", wanted, ".")
  }
  if (type == "i") as.integer(value) else value
}

read_text_table <- function(file, required) {
  # readr is given the bytes, because it would take a path that has a newline for the data.
  bytes <- tryCatch(
    readBin(file, "raw", file.size(file)),
    warning = \(cause) stop_input(file, " cannot be read: ", conditionMessage(cause))
  )
  text <- suppressWarnings(read_csv(
    bytes,
    col_types = cols(.default = "c"), na = character(), name_repair = "minimal", lazy = FALSE,
    progress = FALSE
  ))
  fix <- "Save it as UTF-8 CSV, with commas and the header in the first row."
  if (!all(validUTF8(c(names(text), unlist(text, use.names = FALSE))))) {
    stop_input(file, " is not UTF-8. ", fix)
  }
  names(text) <- tolower(names(text))
  absent <- setdiff(required, names(text))
  if (length(absent) > 0) stop_input(file, " has no column '", absent[1], "'. ", fix)
  ragged <- problems(text)
  if (nrow(ragged) > 0) {
    stop_input(
      file, ", row ", ragged$row[1], ": ", ragged$actual[1], " where the header has ", ragged$expected[1],
      ". Fix the row."
    )
  }
  text
}

# Reads one of the `table_types`, with all of its columns. A missing file gives a table with no rows.
read_study_table <- function(file, kind) {
  types <- table_types[[kind]]
  text <- if (file.exists(file)) read_text_table(file, required_columns[[kind]]) else tibble()
  table <- as_tibble(imap(types, function(type, column) {
    parse_column(if (column %in% names(text)) text[[column]] else rep("", nrow(text)), type, column, file)
  }))
  if ("ranks" %in% names(table)) table$ranks <- coalesce(table$ranks, table$nodes * table$ppn)
  table
}

format_whole <- function(x) if_else(is.na(x), "", sprintf("%.0f", as.numeric(x)))

# Writes under a temporary name and then renames, so that a full disk never leaves half a file.
write_whole_file <- function(content, file) {
  bytes <- if (is.raw(content)) content else charToRaw(enc2utf8(paste0(content, "\n", collapse = "")))
  partial <- file.path(dirname(file), paste0(".", basename(file), ".", Sys.getpid(), ".partial"))
  on.exit(unlink(partial))
  tryCatch(
    {
      dir.create(dirname(file), recursive = TRUE, showWarnings = FALSE)
      writeBin(bytes, partial)
      if (file.size(partial) != length(bytes)) warning("the disk is full")
      file.rename(partial, file)
    },
    warning = \(cause) stop_writing(file, conditionMessage(cause))
  )
  invisible(file)
}

write_study_table <- function(table, file) {
  whole <- c("size", "worst_size", "blocks", "blocks_needed", "rounds_seen", "raw_bytes", "offset")
  table |>
    mutate(
      across(where(is.character), with_formula_guard),
      across(any_of(whole), format_whole),
      across(where(is.logical), \(x) tolower(as.character(x)))
    ) |>
    format_csv(na = "") |>
    charToRaw() |>
    write_whole_file(file)
}
