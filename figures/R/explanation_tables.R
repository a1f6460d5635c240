# Builds the tables of where a runtime's extra time went, and of what it costs in memory.

explanation_tables <- function(view) {
  found <- explanation(view)
  label <- \(rows) view$benchmarks$label[match(rows$benchmark, view$benchmarks$benchmark)]
  parts <- mutate(
    found$parts,
    text = show_ms(estimate),
    name = unname(part_titles[part])
  )
  wide <- pivot_wider(
    parts,
    id_cols = c(benchmark, runtime),
    names_from = name,
    values_from = text,
    values_fill = ""
  )
  causes <- filter(found$causes, rank <= 5)
  differences <- distinct(view$study$differences, runtime, kind, name, .keep_all = TRUE) |>
    arrange(match(runtime, view$study$runtimes), class, desc(weight)) |>
    select(runtime, class, kind, name, value, baseline_value)
  c(
    study_table(
      "causes",
      "explain",
      "The differences that best fit a slower runtime's extra time. A score is from 0 to 1.",
      tibble(
        Benchmark = label(causes),
        Runtime = causes$runtime,
        Rank = format_whole(causes$rank),
        Score = sprintf("%.2f", causes$score),
        Difference = causes$text
      ),
      select(causes, -text)
    ),
    study_table(
      "extra-time",
      "explain",
      "The extra milliseconds of a launch, or of one round, over the baseline's.",
      bind_cols(tibble(Benchmark = label(wide), Runtime = wide$runtime), select(wide, -benchmark, -runtime)),
      found$parts[c("benchmark", "runtime", "part", "estimate", "low", "high")],
      folded = nrow(causes) == 0
    ),
    study_table(
      "differences",
      "explain",
      "All that differed between a runtime's first process and the baseline's.",
      mutate(differences, across(c(value, baseline_value), \(text) clip_text(text, 48))) |>
        titled("Runtime", "Class", "Kind", "Name", "Its value", "The baseline's"),
      differences,
      folded = TRUE
    )
  )
}

memory_table <- function(view) {
  rows <- memory_overheads(view$study)
  mebibytes <- \(bytes) if_else(is.finite(bytes), sprintf("%.1f", bytes / 2^20), "")
  study_table(
    "memory",
    "memory",
    "The peak resident memory of a launch's largest process, and of a rank's helpers, in MiB.",
    tibble(
      Benchmark = view$benchmarks$label[match(rows$benchmark, view$benchmarks$benchmark)],
      Runtime = rows$runtime,
      Baseline = mebibytes(rows$baseline_bytes),
      `Its own` = mebibytes(rows$runtime_bytes),
      Overhead = show_percent(rows$overhead_pct),
      `95% interval` = show_interval(rows$ci_low_pct, rows$ci_high_pct),
      Helpers = mebibytes(rows$helper_bytes)
    ),
    rows
  )
}
