# Says in ordinary words what was compared, what was run, and what the study does not show.

# The description, with the version after the tool's name.
runtime_text <- function(about) {
  tool <- basename(str_extract(about$command, "^[^ {]*"))
  text <- case_when(
    nzchar(about$description) ~ str_remove(about$description, "[.]$"),
    nzchar(about$extends) ~ paste("A variant of", about$extends),
    !about$command %in% c("", "{program}") ~ paste("The command", clip_text(about$command, 80)),
    .default = ""
  )
  opening <- str_extract(text, "^\\w*")
  names_tool <- nzchar(tool) & startsWith(tolower(opening), tolower(tool))
  case_when(
    !nzchar(about$version) ~ text,
    names_tool ~ paste0(opening, " ", about$version, str_sub(text, nchar(opening) + 1)),
    .default = join_words(text, str_trim(paste("under", tool, about$version)))
  )
}

# A row for each runtime that was measured, with its `label` and a `text`, which is "" if nothing is known.
runtime_glossary <- function(view) {
  fields <- c("name", "description", "version", "command", "extends")
  about <- records(view$study$manifest[["runtimes"]], fields)
  about$text <- runtime_text(about)
  tibble(runtime = intersect(view$study$runtimes, c(view$launches$runtime, view$comparisons$runtime))) |>
    mutate(
      label = label_of(view, runtime), text = coalesce(about$text[match(runtime, about$name)], ""),
      text = if_else(runtime %in% view$settings$control, "The baseline run again, to show the noise", text)
    )
}

glossary_points <- function(view, runtimes = view$study$runtimes) {
  about <- filter(runtime_glossary(view), runtime %in% c(runtimes, view$settings$baseline))
  role <- note_if(about$runtime == view$settings$baseline, "the baseline")
  name <- note_if(about$label != about$runtime, paste0(" [", about$runtime, "]"))
  tibble(
    lead = paste0(about$label, name, ":", recycle0 = TRUE),
    text = paste0(join_words(about$text, role, sep = "; "), ".", recycle0 = TRUE)
  ) |>
    filter(text != ".")
}

span_of <- function(values, show = show_count) {
  if (all(is.na(values))) "" else paste(unique(show(range(values, na.rm = TRUE))), collapse = " to ")
}

show_seconds <- function(seconds) {
  step <- findInterval(signif(seconds, 2), c(1e-3, 1, 120, 7200)) + 1
  amount <- signif(seconds / c(1e-6, 1e-3, 1, 60, 3600)[step], 2)
  paste(plain_numbers(amount), c("\u00b5s", "ms", "s", "minutes", "hours")[step])
}

# The baseline's mean run time in each cell: that of a round, where there are rounds. Where the tables
# have one, it is theirs, which leaves out what slices cost.
run_seconds <- function(view) {
  rows <- filter(view$launches, metric == "elapsed_s", runtime == view$settings$baseline, value > 0)
  means <- summarise(rows, value = mean(value), .by = cell)
  shown <- filter(view$comparisons, metric == "elapsed_s", baseline_mean > 0)
  coalesce(shown$baseline_mean[match(means$cell, shown$cell)], means$value)
}

# Each benchmark, with the command of a user's own, or else what it stresses, and its sizes.
benchmark_texts <- function(view, cells) {
  measured <- filter(view$benchmarks, benchmark %in% cells$benchmark)
  pmap_chr(measured, function(benchmark, label, level, size_unit, ...) {
    own <- as.list(view$study$manifest[["benchmarks"]])[[benchmark]]
    words <- c(basename(as.character(as.list(own)[["program"]])), unlist(as.list(own)[["arguments"]]))
    command <- clip_text(paste(words, collapse = " "), 90)
    sizes <- span_of(cells$size[cells$benchmark == benchmark], \(size) show_size(size, size_unit))
    sizes <- if (nzchar(size_unit)) str_replace(sizes, fixed(paste(" to", size_unit, "=")), " to") else sizes
    work <- if (nzchar(level)) one_line(level) else command
    with_unit(clip_text(label, 40), join_words(work, sizes, sep = "; "))
  })
}

time_taken <- function(view) {
  spending <- view$settings$spending
  spent <- first_given(spending$spent, 0)
  started <- view$study$runs$started
  if (spent > 0 && isTRUE(spending$counts_nodes)) {
    paste0("The jobs used ", plain_numbers(signif(spent / 3600, 2)), " node-hours.")
  } else if (spent > 0) {
    paste0("The jobs ran for ", show_seconds(spent), " in all.")
  } else if (n_distinct(started, na.rm = TRUE) > 1 && !any(is_imported(view$study$runs))) {
    paste0("The launches were spread over ", show_seconds(diff(range(started, na.rm = TRUE))), ".")
  }
}

# It names at most `most` benchmarks.
what_ran <- function(view, most = 8) {
  cells <- filter(view$cells, cell %in% view$launches$cell)
  if (nrow(cells) == 0) {
    return("No launch has given a valid result.")
  }
  counted <- function(values, one, many) {
    note_if(!all(is.na(values)), paste(span_of(values), if (all(values %in% 1)) one else many))
  }
  layout <- join_words(
    counted(cells$nodes, "node", "nodes"), counted(cells$ppn, "rank per node", "ranks per node"),
    sep = " with "
  )
  if (!nzchar(layout)) layout <- counted(cells$ranks, "rank", "ranks")
  blocks <- count(distinct(filter(view$launches, !is.na(block)), cell, block), cell)$n
  seconds <- run_seconds(view)
  paste(collapse = " ", c(
    paste0(
      "The work was ", join_words(in_a_row(benchmark_texts(view, cells), most), layout, sep = ", on "), "."
    ),
    paste0(
      how_many(nrow(cells), "configuration (cell)", "configurations (cells)"), " gave ",
      how_many(count_valid(view$study$measurements), "valid launch", "valid launches"),
      if (length(blocks) > 0) paste(", in", counted(blocks, "block", "blocks")),
      if (length(blocks) > 1) " each", "."
    ),
    if (length(seconds) > 0) paste0("A timed run of the baseline took ", span_of(seconds, show_seconds), "."),
    time_taken(view)
  ))
}

not_shown <- function(view) {
  cells <- filter(view$cells, cell %in% view$launches$cell)
  seconds <- run_seconds(view)
  levels <- view$benchmarks$level
  are_known <- all(nzchar(levels) & levels != "application")
  unexplained <- filter(view$summary, verdict == "slower", !control) |>
    filter(!benchmark %in% cold_benchmarks(view)) |> # Their steps say why.
    anti_join(filter(found_causes(view)$searches, outcome == "confirmed"), by = c("benchmark", "runtime"))
  beyond <- c(
    if (are_known) "a whole application" else "other programs or inputs",
    if (are_known && !"file system" %in% levels) "file access",
    if (!all(is.na(cells$nodes))) paste("more than", how_many(max(cells$nodes, na.rm = TRUE), "node")),
    if (length(seconds) > 0) paste("runs much longer than", show_seconds(max(seconds))),
    "other machines, images or versions"
  )
  paste(collapse = " ", c(
    paste0("The cost for ", paste(head(beyond, -1), collapse = ", for "), ", or for ", last(beyond), "."),
    sentence_if(
      unexplained, "Why ", runtimes_are(view, unique(unexplained$runtime)), " slower on ", named(unexplained),
      ": no cause is confirmed"
    )
  ))
}

memo_points <- function(view) {
  tibble(
    lead = c("What was run.", "The machine.", "What this does not show."),
    text = c(what_ran(view), machine_line(view), not_shown(view))
  )
}
