# Builds the tables of what was left out, and of the machine and the software.

titled <- function(table, ...) set_names(table, c(...))

omission_tables <- function(view) {
  study <- view$study
  failed <- failed_launches(study)
  warned <- each_warning(study$runs) |>
    summarise(
      launches = show_count(n()), runtimes = in_a_row(unique(runtime)), first = first(run_id), .by = warning
    )
  pending <- count(pending_launches(study), benchmark, runtime) |> mutate(n = show_count(n))
  c(
    study_table(
      "unavailable", "left-out", "Runtimes that could not run.",
      titled(records(study$manifest[["unavailable"]], c("name", "reason")), "Runtime", "Reason")
    ),
    study_table(
      "left-out-launches", "left-out", "Launches with no valid result. A retry may have replaced them.",
      titled(failed[c("run_id", "runtime", "status", "reason")], "Launch", "Runtime", "Status", "Reason"),
      failed,
      folded = nrow(failed) > 24
    ),
    study_table(
      "pending", "left-out", "Launches still to run.", titled(pending, "Benchmark", "Runtime", "Launches")
    ),
    study_table(
      "left-out-cells", "left-out", "Combinations that the plan left out.",
      titled(records(study$manifest[["left_out"]], c("cell", "reason")), "Combination", "Reason")
    ),
    study_table(
      "warnings", "left-out", "Warnings. A launch with a warning still counts.",
      titled(warned, "Warning", "Launches", "Runtimes", "First launch"),
      folded = nrow(warned) > 24
    )
  )
}

untraced_table <- function(view) {
  rows <- untraced_launches(view$study)
  study_table(
    "untraced-launches", "untraced", "Launches that can no longer be traced to raw output.",
    titled(rows[c("run_id", "runtime", "benchmark", "job_id")], "Launch", "Runtime", "Benchmark", "Job"),
    rows,
    folded = nrow(rows) > 24
  )
}

# Turns a JSON object from the manifest into a table, without the entries that are unset.
entries <- function(mapping, ...) {
  mapping <- as.list(mapping)
  names(mapping) <- rlang::names2(mapping)
  values <- map_chr(mapping, function(value) {
    one_line(paste(map_chr(unlist(value), format, scientific = FALSE, digits = 15), collapse = " "))
  })
  titled(tibble(name = as.character(names(values)), value = unname(values))[nzchar(values), ], ...)
}

site_facts <- function(manifest) {
  site <- as.list(manifest[["site"]])
  memory <- site[["memory_bytes"]]
  cluster <- if (isTRUE(site[["local"]])) {
    "none: one machine (the site local)"
  } else if (isTRUE(site[["embedded"]])) {
    "embedded, on one machine"
  } else if (isFALSE(site[["embedded"]])) {
    "the site's"
  }
  list(
    "Study" = manifest[["name"]], "Created" = manifest[["created"]], "Seed" = manifest[["seed"]],
    "Cluster" = cluster,
    "Launcher" = site[["launcher"]], "Partition" = site[["partition"]],
    "Sockets per node" = site[["sockets"]], "Cores per socket" = site[["cores_per_socket"]],
    "Hardware threads per core" = site[["threads_per_core"]],
    "Memory per node" = if (is.numeric(memory)) paste(show_number(memory / 2^30), "GiB"),
    "Link rate" = if (!is.null(link_rate(manifest))) show_bit_rate(link_rate(manifest)),
    "Results format" = manifest[["format_version"]]
  )
}

software_versions <- function(manifest) {
  c(
    list("hpcc-study" = manifest[["suite_version"]]), as.list(manifest[["software"]]),
    list(
      "R (this report)" = as.character(getRversion()),
      "ggplot2 (this report)" = as.character(packageVersion("ggplot2"))
    )
  )
}

# Describes the machine and its software in a few sentences, as far as the manifest records them.
machine_line <- function(view) {
  manifest <- view$study$manifest
  site <- as.list(manifest[["site"]])
  nodes <- records(manifest[["nodes"]], c("name", "cpu", "kernel"))
  each <- function(values) in_a_row(unique(values[nzchar(values)]), 3)
  cores <- if (is.numeric(site[["sockets"]])) site[["sockets"]] * unlist(site[["cores_per_socket"]])
  hardware <- c(
    each(nodes$cpu), if (length(cores) == 1) how_many(cores, "core"),
    site_facts(manifest)[["Memory per node"]],
    if (any(nzchar(nodes$kernel))) paste("kernel", each(nodes$kernel))
  )
  hardware <- paste(hardware[nzchar(hardware)], collapse = ", ")
  embedded <- isTRUE(site[["embedded"]])
  where <- if (nrow(nodes) > 0) {
    paste0(how_many(n_distinct(nodes$name), "node"), if (embedded) " on one machine")
  } else {
    note_if(embedded, "One machine")
  }
  versions <- c(manifest[["software"]], list("hpcc-study" = manifest[["suite_version"]]))
  software <- entries(versions, "name", "value")
  created <- str_sub(one_line(paste(unlist(manifest[["created"]]), collapse = " ")), 1, 10)
  parts <- c(
    join_words(where, hardware, sep = ": "),
    toString(str_trim(paste(str_remove(one_line(software$name), "^Compiler$"), software$value))),
    if (nzchar(created)) paste("The study began on", created)
  )
  if (!any(nzchar(parts))) parts <- "The results folder has no record of the machine"
  paste0(parts[nzchar(parts)], ".", collapse = " ")
}

provenance_tables <- function(view) {
  manifest <- view$study$manifest
  fields <- c(
    Description = "description", Version = "version", `Daemon's version` = "daemon_version",
    Extends = "extends", Isolates = "isolates", Network = "network", Flags = "flags", Command = "command",
    `Image SHA-256` = "image_sha256"
  )
  runtimes <- records(manifest[["runtimes"]], c("name", unname(fields))) |>
    titled("Runtime", names(fields)) |>
    mutate(Label = note_if(label_of(view, Runtime) != Runtime, label_of(view, Runtime)), .after = Runtime) |>
    pivot_longer(-Runtime, names_to = "Fact", values_to = "Detail") |>
    filter(nzchar(Detail))
  nodes <- records(manifest[["nodes"]], c("name", "cpu", "kernel", "governor")) |>
    summarise(name = paste(name, collapse = ", "), .by = c(cpu, kernel, governor)) |>
    relocate(name) |>
    titled("Nodes", "CPU", "Kernel", "Governor")
  table <- function(name, caption, shown, ...) study_table(name, "machine", caption, shown, ...)
  site <- entries(site_facts(manifest), "Fact", "Detail")
  c(
    table("site", "The study and its site.", site),
    table("nodes", "The nodes.", nodes),
    table("software", "Software.", entries(software_versions(manifest), "Software", "Version")),
    table("runtimes", "The runtimes.", runtimes),
    table("settings", "Settings of every launch.", entries(manifest[["settings"]], "Variable", "Setting")),
    table("programs", "The programs that ran.", entries(manifest[["programs"]], "Program", "SHA-256"))
  )
}
