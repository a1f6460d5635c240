# Lays out brief.pdf, a memo of one A4 page: what to choose, the answer, one figure, what was studied,
# and the cautions.

a4 <- c(210, 297) / 25.4
brief_margin <- 0.65
brief_width <- a4[1] - 2 * brief_margin
brief_height <- a4[2] - 2 * 0.5
# The figure takes the room that the text leaves, within these heights.
brief_figure_heights <- c(1.75, 3)
brief_sizes <- c(10.5, 9.5, 8.5, 8)
small_size <- 7.5

brief_heading <- function(text) stacked(block(0.09), paragraph(text, brief_width, 9, TRUE), block(0.02))

brief_points <- function(points, width = brief_width, most = 4, gap = 0.035) {
  map2(points$lead, points$text, function(lead, text) {
    stacked(paragraph(c(lead, text), width, small_size, c(TRUE, FALSE), most = most), block(gap))
  })
}

brief_box <- function(text, fill) {
  block(text$height + 0.1, function(x, y) {
    put_box(x, y, brief_width, text$height + 0.1, fill)
    text$draw(x + 0.1, y + 0.06)
  })
}

brief_note <- function(text, most = 4) paragraph(text, brief_width, 7, colour = faint_ink, most = most)

brief_title <- function(view) {
  stacked(
    paragraph(report_title(view), brief_width, 15, TRUE, most = 2),
    if (nzchar(byline(view))) paragraph(byline(view), brief_width, 8.5, colour = faint_ink, most = 2),
    block(0.05), block(0.11, \(x, y) put_box(x, y, brief_width, 0.018, ink))
  )
}

brief_sentence <- function(sentence, view, size) {
  text <- paragraph(
    c(sentence$opening, sentence$label, sentence$rest), brief_width - 0.16, size, c(FALSE, TRUE, FALSE),
    most = 14
  )
  block(text$height + 0.007 * size, function(x, y) {
    put_box(x, y, 0.045, text$height, view$styles$colour[view$styles$runtime == sentence$runtime])
    text$draw(x + 0.16, y)
  })
}

# The first row has the baseline's values. Each other entry has its overhead, its verdict and its value.
brief_table <- function(table, view) {
  runtimes <- unique(table$runtime)
  columns <- distinct(table, benchmark, label)
  names <- fit_text(one_line(label_of(view, c(view$settings$baseline, runtimes))), 1.6, 8, TRUE)
  first <- max(text_width(names, 8, TRUE)) + 0.12
  step <- min(1.9, (brief_width - first) / nrow(columns))
  size <- if (step < 0.85) 6.5 else 7.5
  left <- first + step * (match(table$benchmark, columns$benchmark) - 1)
  top <- 0.35 + 0.42 * (match(table$runtime, runtimes) - 1)
  block(max(top) + 0.45, function(x, y) {
    centred <- function(text, left, down, size, bold = FALSE) {
      fitted <- fit_text(text, step - 0.04, size, bold)
      put_text(fitted, x + left + step / 2, y + down, size, bold, hjust = 0.5)
    }
    centred(columns$label, unique(left), 0.12, size, TRUE)
    centred(baseline_values(table), unique(left), 0.28, size - 0.5)
    put_box(x + left + 0.015, y + top, step - 0.03, 0.395, coalesce(verdict_fills[table$verdict], "white"))
    put_text(names, x, y + c(0.28, unique(top) + 0.235), 8, TRUE)
    centred(table$overhead, left, top + 0.135, size + 0.5, TRUE)
    centred(paste0(table$verdict, table$mark), left, top + 0.245, size - 0.5)
    centred(table$value, left, top + 0.355, size - 0.5)
  })
}

# The cautions are in order of importance. The first few are whole, and the others are given by their leads.
brief_cautions <- function(cautions) {
  if (nrow(cautions) == 0) {
    return(brief_points(tibble(lead = "Cautions.", text = "The checks raised none."))[[1]])
  }
  width <- brief_width - 0.2
  items <- brief_points(cautions, width, most = 3, gap = 0.02)
  whole <- cumsum(map_dbl(items, "height")) <= 1.1
  others <- paste0(paste(str_remove(cautions$lead[!whole], "[.,:]$"), collapse = "; "), ".")
  also <- tibble(lead = "Also, in the report:", text = others)
  text <- do.call(stacked, c(items[whole], if (!all(whole)) brief_points(also, width)))
  stacked(paragraph("Cautions", brief_width, small_size, TRUE), block(0.02), brief_box(text, "#fdf3d9"))
}

brief_advice <- function(advice, size) {
  if (nzchar(advice)) {
    text <- paragraph(c("What to choose.", advice), brief_width - 0.2, size, c(TRUE, FALSE), most = 7)
    stacked(brief_box(stacked(text, block(0.02)), "#e8f0f7"), block(0.1))
  }
}

brief_glossary <- function(points) {
  if (nrow(points) > 0) {
    lines <- do.call(stacked, brief_points(points, most = 2, gap = 0))
    stacked(brief_heading("What was compared"), lines, block(0.05))
  }
}

brief_cut <- function(concern, runtimes, benchmarks) {
  cut <- cut_scope(concern, runtimes, benchmarks)
  slower <- length(setdiff(concern$slower, runtimes))
  if (!is.null(cut)) {
    stacked(block(0.04), paragraph(bold = TRUE, width = brief_width, size = 8, paste0(
      "This page shows ", cut, ". ",
      if (slower > 0) paste("Of the runtimes left out,", how_many(slower, "is", "are"), "slower somewhere. "),
      "The report has them all."
    )))
  }
}

# The sentences and the table for some runtimes and benchmarks, in the answer's own order.
brief_answer <- function(view, said, concern, runtimes, benchmarks, size) {
  sentences <- filter(said$sentences, runtime %in% runtimes)
  table <- filter(said$table, runtime %in% runtimes, benchmark %in% benchmarks)
  stacked(
    if (nzchar(said$lead)) stacked(paragraph(said$lead, brief_width, size, TRUE, most = 4), block(0.1)),
    brief_advice(said$advice, size),
    do.call(stacked, map(seq_len(nrow(sentences)), \(i) brief_sentence(sentences[i, ], view, size))),
    if (nrow(table) > 0) stacked(brief_table(table, view), brief_note(c(said$key, values_key(view)))),
    brief_cut(concern, runtimes, benchmarks)
  )
}

brief_figure <- function(rows, view, height) {
  small <- element_text(size = small_size)
  # Of cold starts alone, a ratio to bare metal's few milliseconds says little.
  plot <- if (all(rows$benchmark %in% cold_benchmarks(view))) {
    plot_job_lengths(semi_join(worst_starts(view), rows, by = c("benchmark", "runtime")), view$styles)
  } else {
    plot_answer(rows, view, height - 0.1)
  }
  plot <- plot +
    theme(plot.margin = margin(2, 1, 0, 0), plot.caption = element_text(size = 7)) +
    theme(axis.text = small, axis.title = small, legend.text = small)
  block(height, function(x, y) {
    print(plot, vp = grid::viewport(
      inches(x), from_top(y + 0.1), inches(brief_width), inches(height - 0.1),
      just = c("left", "top")
    ))
  })
}

# Tries smaller type first, then leaves out the figure, which repeats the table, and then runtimes.
brief_page <- function(view, said) {
  entries <- answer_entries(view)
  concern <- by_concern(view, entries)
  benchmarks <- head(concern$benchmarks, most_answer_benchmarks)
  title <- brief_title(view)
  foot <- do.call(stacked, c(brief_points(memo_points(view)), list(
    brief_cautions(cautions(view)), block(0.06),
    brief_note("Every figure and table, and the method, are in report.html.")
  )))
  most <- min(length(concern$runtimes), most_answer_runtimes)
  attempts <- bind_rows(
    tibble(size = brief_sizes, count = most, figure = brief_figure_heights[1]),
    tibble(size = min(brief_sizes), count = max(most, 1):1, figure = 0)
  )
  for (attempt in transpose(attempts)) {
    runtimes <- head(concern$runtimes, attempt$count)
    text <- brief_answer(view, said, concern, runtimes, benchmarks, attempt$size)
    glossary <- brief_glossary(glossary_points(view, runtimes))
    room <- brief_height - stacked(title, text, glossary, foot)$height
    if (room >= attempt$figure) break
  }
  rows <- drawable_entries(entries, runtimes, benchmarks)
  is_drawn <- nrow(rows) > 0 && room >= brief_figure_heights[1]
  height <- min(room, brief_figure_heights[2])
  stacked(title, text, if (is_drawn) brief_figure(rows, view, height), glossary, foot)
}

# The page is drawn in a scratch file, for the reasons given at save_figure().
write_brief <- function(view, file, said = answer(view)) {
  drawn <- tempfile("brief", fileext = ".pdf")
  on.exit(unlink(drawn))
  open_pdf(str_replace_all(drawn, "%", "%%"), a4[1], a4[2])
  tryCatch(brief_page(view, said)$draw(brief_margin, (a4[2] - brief_height) / 2), finally = dev.off())
  write_whole_file(readBin(drawn, "raw", file.size(drawn)), file)
}
