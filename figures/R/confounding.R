# Decides which of the recorded differences still leave a verdict in doubt. Only those give it a star.

# A library or variable that definitions/causes.csv knows nothing of has at most this weight.
slight_weight <- 0.2

# The rows of differences.csv that each of the recorded facts stands for.
fact_ids <- list(
  executable = "executable", mpi = "mpi-library", blas = "blas", cpu_masks = "cpu-masks", threads = "threads",
  mpi_settings = c("transport", "threads", "blas"), transport = "transport", memlock = "locked-memory"
)

# Adds the `code` under which each difference of the processes is named, if it is.
with_process_codes <- function(differences) {
  filter(differences, class == "confounder") |>
    mutate(code = case_when(
      kind %in% c("program", "placement") ~ "", kind %in% names(process_labels) ~ kind, .default = "other"
    ))
}

# Confirmed causes whose share may be this large leave nothing for the other differences.
nearly_all <- 0.9

# One switch may move several things, as "libblas.so and liblapack.so" does.
are_tested <- function(differences, switches, tests) {
  is_settled <- switches$state %in% c("ruled out", "cause")
  settled <- separate_longer_delim(switches[is_settled, ], name, regex(", | and "))
  is_program <- switches$kind == "program"
  named <- c(
    paste(settled$kind, settled$name), tests$tested[tests$outcome == "refuted"],
    if (any(is_program) && all(is_settled[is_program])) "program executable"
  )
  nrow(differences) > 0 && all(paste(differences$kind, differences$name) %in% named)
}

# Whether a search or a test has settled the differences behind one `part` of a gap's confounders.
is_tested_part <- function(part, tables) {
  own <- of_gap(tables, part)
  behind <- filter(own$differences, code == part$code | id %in% fact_ids[[part$code]])
  explained <- filter(own$searches, outcome == "confirmed", coalesce(share_high, share) >= nearly_all)
  searched <- semi_join(own$single, explained, by = intersect(cell_columns, names(explained)))
  part$code %in% unlist(strsplit(searched$confounder_codes, " ", fixed = TRUE)) ||
    are_tested(behind, own$switches, own$tests)
}

# Returns the `standing` of each kind of difference, for each benchmark and runtime.
confounder_standings <- function(view) {
  key <- c("benchmark", "runtime", "code")
  columns <- c("benchmark", "runtime", "confounders", "confounder_codes")
  parts <- distinct(bind_rows(view$analysis$summary[columns], view$analysis$comparisons[columns])) |>
    each_confounder() |>
    distinct(across(all_of(key)))
  if (nrow(parts) == 0) {
    return(mutate(parts, standing = character()))
  }
  differences <- with_process_codes(view$study$differences)
  slight <- summarise(differences, is = all(weight <= slight_weight & id == ""), .by = all_of(key))
  parts$standing <- if_else(left_join(parts, slight, by = key)$is, "slight", "open", missing = "open")
  found <- found_causes(view)
  tables <- c(found, list(differences = differences, single = view$analysis$comparisons))
  tried <- which(gap_key(parts) %in% c(gap_key(found$searches), gap_key(found$tests)))
  parts$standing[keep(tried, \(row) is_tested_part(parts[row, ], tables))] <- "tested"
  parts
}

# Adds the `standing` to rows from each_confounder(). A slight difference is open where there is a gap to
# explain. A container's start-up needs no such explanation.
with_standings <- function(parts, standings) {
  has_gap <- parts$verdict %in% c("slower", "faster") &
    (!parts$metric %in% startup_metrics | first_given(parts[["headline"]], TRUE))
  left_join(parts, standings, by = c("benchmark", "runtime", "code")) |>
    mutate(standing = if_else(is.na(standing) | (standing == "slight" & has_gap), "open", standing))
}

# Leaves only the open ones in the columns `confounders` and `confounder_codes`.
with_open_confounders <- function(rows, standings) {
  if (all(standings$standing == "open")) {
    return(rows)
  }
  open <- with_standings(each_confounder(mutate(rows, row = row_number())), standings) |>
    filter(standing == "open")
  of_row <- factor(open$row, seq_len(nrow(rows)))
  joined <- \(texts, by) map_chr(unname(split(texts, of_row)), paste, collapse = by)
  mutate(rows, confounders = joined(open$difference, "; "), confounder_codes = joined(open$code, " "))
}
