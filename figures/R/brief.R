# Lays out brief.pdf: the answer, one figure, the cautions and the machine, on one A4 page.

a4 <- c(210, 297) / 25.4
brief_margin <- 0.65
brief_width <- a4[1] - 2 * brief_margin
brief_height <- a4[2] - 2 * 0.55
# The figure takes the room that the text leaves, within these heights.
brief_figure_heights <- c(2.3, 3.8)

brief_heading <- function(text) stacked(block(0.13), paragraph(text, brief_width, 9.5, TRUE), block(0.04))

brief_note <- function(text, most = 3) paragraph(text, brief_width, 7.5, colour = faint_ink, most = most)

brief_title <- function(view) {
  stacked(
    paragraph(report_title(view), brief_width, 17, TRUE, most = 2),
    paragraph(scope_line(view), brief_width, 8.5, colour = faint_ink), block(0.07),
    block(0.17, \(x, y) put_box(x, y, brief_width, 0.018, ink))
  )
}

brief_sentence <- function(sentence, view, size) {
  text <- paragraph(
    c(sentence$opening, sentence$runtime, sentence$rest), brief_width - 0.16, size, c(FALSE, TRUE, FALSE),
    most = 14
  )
  block(text$height + 0.009 * size, function(x, y) {
    put_box(x, y, 0.045, text$height, view$styles$colour[view$styles$runtime == sentence$runtime])
    text$draw(x + 0.16, y)
  })
}

brief_table <- function(table) {
  runtimes <- unique(table$runtime)
  columns <- distinct(table, benchmark, label)
  names <- fit_text(one_line(runtimes), 1.6, 8, TRUE)
  first <- max(text_width(names, 8, TRUE)) + 0.12
  step <- min(1.5, (brief_width - first) / nrow(columns))
  size <- if (step < 0.85) 6.5 else 7.5
  left <- first + step * (match(table$benchmark, columns$benchmark) - 1)
  top <- 0.2 + 0.36 * (match(table$runtime, runtimes) - 1)
  block(max(top) + 0.41, function(x, y) {
    labels <- fit_text(columns$label, step - 0.02, size, TRUE)
    put_text(labels, x + unique(left) + step / 2, y + 0.13, size, TRUE, hjust = 0.5)
    put_box(x + left + 0.015, y + top, step - 0.03, 0.33, verdict_fills[table$verdict])
    put_text(names, x, y + unique(top) + 0.205, 8, TRUE)
    overheads <- fit_text(table$overhead, step - 0.04, size + 1, TRUE)
    put_text(overheads, x + left + step / 2, y + top + 0.15, size + 1, TRUE, hjust = 0.5)
    put_text(paste0(table$verdict, table$mark), x + left + step / 2, y + top + 0.28, size - 0.5, hjust = 0.5)
  })
}

# The cautions are in order of importance. The first few are whole, and the others are given by their leads.
brief_cautions <- function(cautions) {
  if (nrow(cautions) == 0) {
    return(stacked(brief_heading("Cautions"), paragraph("The checks raised none.", brief_width, 8)))
  }
  width <- brief_width - 0.2
  items <- map2(cautions$lead, cautions$text, function(lead, text) {
    stacked(paragraph(c(lead, text), width, 8, c(TRUE, FALSE), most = 3), block(0.03))
  })
  whole <- cumsum(map_dbl(items, "height")) <= 1.5
  others <- paste(str_remove(cautions$lead[!whole], "[.,:]$"), collapse = "; ")
  text <- do.call(stacked, c(items[whole], if (!all(whole)) {
    list(paragraph(c("Also, in the report:", paste0(others, ".")), width, 8, c(TRUE, FALSE), most = 5))
  }))
  stacked(brief_heading("Cautions"), block(text$height + 0.11, function(x, y) {
    put_box(x, y, brief_width, text$height + 0.11, "#fdf3d9")
    text$draw(x + 0.1, y + 0.07)
  }))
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
    do.call(stacked, map(seq_len(nrow(sentences)), \(i) brief_sentence(sentences[i, ], view, size))),
    if (nrow(table) > 0) stacked(block(0.06), brief_table(table), brief_note(said$key)),
    brief_cut(concern, runtimes, benchmarks)
  )
}

brief_figure <- function(rows, view, height) {
  plot <- plot_answer(rows, view, height - 0.1) +
    theme(plot.margin = margin(2, 1, 0, 0), plot.caption = element_text(size = 7.5)) +
    theme(axis.text = element_text(size = 7.5), legend.text = element_text(size = 8))
  block(height, function(x, y) {
    print(plot, vp = grid::viewport(
      inches(x), from_top(y + 0.1), inches(brief_width), inches(height - 0.1),
      just = c("left", "top")
    ))
  })
}

# Tries smaller type first, and then fewer runtimes, until the answer leaves room for the rest.
brief_page <- function(view, said) {
  entries <- answer_entries(view)
  concern <- by_concern(view, entries)
  benchmarks <- head(concern$benchmarks, most_answer_benchmarks)
  title <- brief_title(view)
  foot <- stacked(
    brief_cautions(cautions(view)), brief_heading("The machine"),
    paragraph(machine_line(view), brief_width, 8, most = 4), block(0.1),
    brief_note("Every figure and table, and the method, are in report.html.")
  )
  room <- brief_height - title$height - foot$height
  most <- min(length(concern$runtimes), most_answer_runtimes)
  counts <- c(most, most, rev(seq_len(most)))
  for (attempt in seq_along(counts)) {
    runtimes <- head(concern$runtimes, counts[attempt])
    text <- brief_answer(view, said, concern, runtimes, benchmarks, c(11, 9.5, 8.5)[min(attempt, 3)])
    if (text$height + brief_figure_heights[1] <= room) break
  }
  rows <- drawable_entries(entries, runtimes, benchmarks)
  height <- min(room - text$height, brief_figure_heights[2])
  stacked(title, text, if (nrow(rows) > 0) brief_figure(rows, view, height), foot)
}

# The page is drawn in a scratch file, for the reasons given at save_figure().
write_brief <- function(view, file, said = answer(view)) {
  drawn <- tempfile("brief", fileext = ".pdf")
  on.exit(unlink(drawn))
  open_pdf(str_replace_all(drawn, "%", "%%"), a4[1], a4[2])
  tryCatch(brief_page(view, said)$draw(brief_margin, (a4[2] - brief_height) / 2), finally = dev.off())
  write_whole_file(readBin(drawn, "raw", file.size(drawn)), file)
}
