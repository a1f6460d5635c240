# Draws the course of a launch. Metrics named like delay_part1_ms and delay_part2_ms hold one quantity for
# equal, successive parts of the benchmark's size. Their labels are like "Delay by messages received, part 1".

part_pattern <- "_part(\\d+)(?=_|$)"

is_part <- function(metric) str_detect(metric, part_pattern)

course_figures <- function(rows, view, stem, section, label) {
  part <- as.integer(str_match(rows$metric, part_pattern)[, 2])
  words <- str_split_fixed(str_remove(rows$metric_label, ",? part \\d+$"), " by ", 2)
  rows <- rows |>
    mutate(metric = str_remove(metric, part_pattern), metric_label = words[, 1], x = part) |>
    mutate(x = if_else(is.na(size) | size == 0, x, round(x * size / max(x))), .by = metric) |>
    with_panels(c("nodes", "ppn", "size"), \(kinds) {
      join_words(how_many(kinds$nodes, "node"), kinds$size_text)
    })
  along <- if (nzchar(words[1, 2])) words[1, 2] else "the work done"
  metric_figures(
    rows,
    view,
    paste0(stem, "-course"),
    section,
    paste(label, "against", along),
    str_to_sentence(along),
    2,
    " Each point is for the part that ends there, and the first part includes the warm-up."
  )
}
