# Bundles a plot with its name, size and caption, and splits a plot with many panels into several figures.

page_width <- 8.6

# `section` is where the report shows it. Sizes are in inches.
figure <- function(name, section, plot, height, caption, alt, width = page_width) {
  list(list(
    name = name, section = section, plot = plot, width = width, height = height, caption = caption, alt = alt
  ))
}

# Picks at most `most` evenly spaced `values`, including the first and the last.
spread_out <- function(values, most) {
  values[unique(round(seq(1, length(values), length.out = min(most, length(values)))))]
}

# Calls `draw(rows, suffix, remark)` for each page of panels. Drawing takes most of the report's time, so
# panels that do not fit on `most_pages` are sampled, and `remark` says so.
paginate <- function(rows, per_page, draw, most_pages = 3, by = "panel") {
  panels <- unique(sort(rows[[by]]))
  if (length(panels) == 0) {
    return(list())
  }
  shown <- spread_out(panels, per_page * most_pages)
  count <- ceiling(length(shown) / per_page)
  pages <- split(shown, ceiling(seq_along(shown) / ceiling(length(shown) / count)))
  thinned <- if (length(shown) < length(panels)) {
    paste0(" Of ", length(panels), " panels, ", length(shown), " are drawn; the tables hold the rest.")
  }
  list_c(map(seq_along(pages), function(page) {
    part <- if (length(pages) > 1) paste0(" Part ", page, " of ", length(pages), ".")
    draw(rows[rows[[by]] %in% pages[[page]], ], if (page > 1) paste0("-", page), paste0(part, thinned, ""))
  }))
}

# Turns names into distinct file names that are valid on any file system.
file_stems <- function(names) {
  stems <- str_sub(str_remove_all(str_replace_all(tolower(names), "[^a-z0-9]+", "_"), "^_|_$"), 1, 64)
  set_names(make.unique(if_else(nzchar(stems), stems, "unnamed"), sep = "__"), names)
}

# Writes alt text that gives the range of each metric.
describe_values <- function(rows) {
  ranges <- summarise(rows, low = min(value), high = max(value), .by = c(metric_label, shown_unit))
  paste0(
    "Single launches of ", in_a_row(unique(rows$runtime)), ". ",
    paste0(
      ranges$metric_label, ": ", show_number(ranges$low), " to ",
      join_words(show_number(ranges$high), ranges$shown_unit, sep = " "), ".",
      collapse = " "
    )
  )
}

describe_verdicts <- function(rows) {
  counts <- table(factor(rows$verdict, verdict_levels))
  paste0(
    "Overheads range from ", show_range(min(rows$overhead_pct), max(rows$overhead_pct)), "; ",
    in_a_row(paste(counts, names(counts))[counts > 0]), "."
  )
}

launch_key <- "Each point is one launch; lines and dashes mark each runtime's means."

top_height <- function(rows, styles) {
  legend_height(filter(styles, runtime %in% rows$runtime)) + 0.22 * any(rows$overcommitted)
}
