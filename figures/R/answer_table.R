# Builds the answer's table for a paper: a column for each benchmark, and three lines for each runtime.

answer_table <- function(view) {
  entries <- answer_entries(view)
  grid <- entry_grid(view, entries)
  if (nrow(grid) == 0) {
    return(NULL)
  }
  numbers <- c("overhead_pct", "ci_low_pct", "ci_high_pct", "bound_pct")
  key <- c("runtime", "benchmark")
  data <- left_join(grid, entries[c(key, "metric", numbers)], by = key)
  interval <- short_interval(show_interval(data$ci_low_pct, data$ci_high_pct))
  lines <- rbind(data$overhead, interval, paste0(data$verdict, data$mark))
  columns <- map(split(seq_len(nrow(data)), fct_inorder(data$label)), \(own) c(lines[, own]))
  names(columns) <- make.unique(c("Runtime", "Extends", names(columns)), sep = " #")[-(1:2)]
  study_table(
    "answer", "answer", "Each runtime's overhead, its 95% interval and its verdict.",
    tibble(Runtime = c(rbind(unique(data$runtime), "", "")), !!!columns),
    transmute(data, runtime, benchmark, metric, pick(all_of(numbers)), verdict, confounded = nzchar(mark)),
    key = answer_key(view, entries, grid)
  )
}
