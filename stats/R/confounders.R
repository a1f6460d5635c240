# Finds what else differed between a runtime and the baseline, according to the processes' own records.

fact_labels <- c(
  executable = "executable", mpi = "MPI", blas = "BLAS", cpu_masks = "CPU masks", threads = "threads",
  mpi_settings = "MPI settings", transport = "transport", memlock = "locked memory", work = "work",
  tuning = "tuning", gpus = "GPUs", gpu_driver = "GPU driver", gpu_device = "GPU",
  nccl_transport = "NCCL transport"
)
word_facts <- c("mpi_settings", "transport")

# An imported HPCC run covers all benchmarks, but each of these facts applies to only one of them.
narrow_facts <- c("work randomaccess", "tuning hpl", "tuning ptrans")

# Lists the distinct values of each fact for each cell and runtime. An empty fact is unknown and is skipped.
# The facts of an imported launch apply to all of its cells, except for the `narrow_facts`.
recorded_facts <- function(study) {
  facts <- study$environment |>
    pivot_longer(-run_id, names_to = "fact", values_to = "value") |>
    filter(nzchar(value), nzchar(run_id))
  distinct(study$measurements[c("run_id", cell_columns, "runtime")]) |>
    mutate(whole_run = any(benchmark != benchmark[1]), .by = run_id) |>
    inner_join(facts, by = "run_id", relationship = "many-to-many") |>
    filter(!whole_run | !fact %in% word(narrow_facts) | paste(fact, benchmark) %in% narrow_facts) |>
    select(-run_id, -whole_run) |>
    distinct() |>
    arrange(value) |>
    summarise(values = list(value), .by = all_of(c(cell_columns, "runtime", "fact")))
}

beside_baseline <- function(facts, baseline) {
  base <- filter(facts, runtime == baseline) |> select(-runtime, baseline_values = values)
  inner_join(filter(facts, runtime != baseline), base, by = c(cell_columns, "fact"))
}

# Run times can be compared only if every launch on both sides did the same amount of work.
unequal_work <- function(facts, baseline) {
  beside_baseline(filter(facts, fact == "work"), baseline) |>
    filter(lengths(map2(values, baseline_values, union)) > 1) |>
    select(all_of(cell_columns), runtime)
}

# `file` is where a reader finds all the values.
list_some <- function(values, file = "runs.csv", most = 3) {
  rest <- if (length(values) > most) paste(length(values) - most, "more in", file)
  paste(c(head(values, most), rest), collapse = " or ")
}

# Long values, such as the masks of many ranks, are cut to the stretch where they start to differ.
shorten_values <- function(values, width = 160) {
  if (max(nchar(values)) <= width) {
    return(values)
  }
  characters <- strsplit(values, "")
  shared <- seq_len(min(lengths(characters)))
  differs <- reduce(characters, \(found, one) found | one[shared] != characters[[1]][shared], .init = FALSE)
  from <- max(1, which(c(differs, TRUE))[1] - 20)
  paste0(if (from > 1) "...", str_trunc(substring(values, from), width))
}

# Returns "FACT: the runtime's value vs the baseline's", or "" if they agree. A fact that changed on both
# sides during the study, as after a rebuild, is reported too. The amount of work is exempt: it always varies.
describe_difference <- function(fact, own, base) {
  if (fact %in% word_facts) {
    words <- map(c(own, base), \(text) sort(unique(str_split(str_squish(text), " ")[[1]]), method = "radix"))
    common <- reduce(words, intersect)
    text <- map_chr(words, \(all) paste(setdiff(all, common), collapse = " "))
    text[text == ""] <- "(none)"
  } else {
    text <- c(own, base)
  }
  mine <- seq_along(own)
  alike <- setequal(text[mine], text[-mine])
  if (alike && (n_distinct(text) == 1 || fact == "work")) {
    return("")
  }
  if (!fact %in% word_facts) {
    short <- str_replace_all(text, "\\b([0-9a-f]{12})[0-9a-f]{52}\\b", "\\1")
    text <- shorten_values(if (n_distinct(short) == n_distinct(text)) short else text)
  }
  listed <- \(values) list_some(unique(values), "environment.csv")
  other <- if (alike) ", varying between launches" else paste(" vs", listed(text[-mine]))
  paste0(fact_labels[[fact]], ": ", listed(text[mine]), other)
}

# Returns one row for each cell, runtime and fact that differs, with a description in `text`.
find_confounders <- function(facts, baseline) {
  both <- beside_baseline(facts, baseline) |>
    filter(lengths(values) > 1 | !map2_lgl(values, baseline_values, identical))
  kinds <- distinct(both, fact, values, baseline_values)
  kinds$text <- pmap_chr(unname(as.list(kinds)), describe_difference)
  inner_join(both, kinds, by = c("fact", "values", "baseline_values")) |>
    filter(nzchar(text)) |>
    arrange(match(fact, names(fact_labels)), across(all_of(cell_columns))) |>
    select(all_of(cell_columns), runtime, fact, text)
}

# Adds `confounders` and `confounder_codes` to `table`, from the rows of `found` that match it in `by`.
# A semicolon separates two confounders, so one in a value becomes a comma.
add_confounders <- function(table, found, by) {
  first_of <- function(text) {
    others <- length(text) - 1
    paste0(text[1], if (others > 0) paste0(" (and ", others, " more in other cells: see comparisons.csv)"))
  }
  joined <- distinct(found[c(by, "fact", "text")]) |>
    summarise(text = first_of(text), .by = all_of(c(by, "fact"))) |>
    summarise(
      confounders = paste(chartr(";", ",", text), collapse = "; "),
      confounder_codes = paste(fact, collapse = " "),
      .by = all_of(by)
    )
  left_join(table, joined, by = by) |>
    mutate(across(c("confounders", "confounder_codes"), \(text) coalesce(text, "")))
}

process_labels <- c(library = "libraries", variable = "variables", other = "process")

# Lists what the full comparison of the processes found, but for what the facts in `known` name already.
process_confounders <- function(differences, against, known) {
  flagged <- paste(known$benchmark, known$runtime)[known$fact == "mpi_settings"]
  filter(
    differences,
    baseline == against, class == "confounder", !kind %in% c("program", "placement"), id != "locked-memory",
    !(id %in% c("transport", "threads") & paste(benchmark, runtime) %in% flagged)
  ) |>
    arrange(desc(weight), name) |>
    mutate(fact = if_else(kind %in% names(process_labels), kind, "other")) |>
    summarise(
      text = paste0(process_labels[fact[1]], ": ", paste(name, collapse = ", ")),
      .by = all_of(c(cell_columns, "runtime", "fact"))
    )
}
