# Reading and writing the tables of a results folder.
# Empty text is "" and an empty number is NA. The text "NA" is a name like any other.

# In a CSV file, an apostrophe before = + - or @ stops a spreadsheet from running the text as a formula.
# It belongs to the file and not to the text, so reading removes it and writing puts it back.
without_formula_guard <- function(text) sub("^'(?=[=+@-])", "", text, perl = TRUE)
with_formula_guard <- function(text) sub("^(?=[=+@-])", "'", text, perl = TRUE)

parse_column <- function(text, type, column, file) {
  if (type == "text") {
    return(without_formula_guard(text))
  }
  value <- if (type == "flag") as.logical(tolower(text)) else suppressWarnings(as.numeric(text))
  is_integer <- value == round(value) & abs(value) <= .Machine$integer.max
  fits <- is.finite(value) & (type != "integer" | is_integer)
  bad <- which(nzchar(text) & !fits)
  if (length(bad) > 0) {
    wanted <- switch(type,
      integer = "a whole number",
      flag = "true or false",
      "a number with a decimal point"
    )
    stop_input(file, ", row ", bad[1] + 1, ": ", column, " is '", text[bad[1]], "'. Write ", wanted, ".")
  }
  if (type == "integer") as.integer(value) else value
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

# Reads one of the declared tables, with all its `column_types`. A missing file gives a table with no rows.
read_study_table <- function(file, kind) {
  types <- column_types(kind)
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
  table |>
    mutate(
      across(where(is.character), with_formula_guard),
      across(any_of(whole_columns), format_whole),
      across(where(is.logical), \(x) tolower(as.character(x)))
    ) |>
    format_csv(na = "") |>
    charToRaw() |>
    write_whole_file(file)
}
