# Draws what one setting costs at each message size, such as the encryption of a network.

isolation_size_figures <- function(view) {
  if (NROW(view$isolation_cells) == 0) {
    return(NULL)
  }
  layout <- c("benchmark", "nodes", "ppn", "threading", "threads")
  rows <- filter(view$isolation_cells, headline, size_unit == "bytes", !is.na(overhead_pct)) |>
    filter(n_distinct(size) > 1, .by = all_of(layout)) |>
    with_panels(layout, function(kinds) {
      lines_of(
        kinds$benchmark_label, join_words(how_many(kinds$nodes, "node"), show_ppn(kinds$ppn)),
        show_threading(kinds$threading, kinds$threads)
      )
    })
  title <- "What each setting costs alone, against message size"
  paginate(rows, 2, most_pages = 4, function(page, suffix, remark) {
    steps <- distinct(page, runtime, baseline)
    pairs <- in_a_row(paste(label_of(view, steps$runtime), "against", label_of(view, steps$baseline)), Inf)
    figure(
      paste0("isolation-by-size", suffix), "isolation",
      plot_overhead_by_size(page, view$styles, view$settings$margin, "the same without it"),
      1.5 + legend_height(view$styles) + max(3, 1.9 * n_distinct(page$metric)),
      paste0(title, ": ", pairs, ".", remark), paste0(title, ". ", describe_verdicts(page))
    )
  })
}
