# Makes the words of any plot fit a narrow figure: it wraps titles, reflows legends and thins or turns labels.

paper_theme <- function(size) {
  sized <- element_text(size = size)
  theme(
    axis.text = sized, axis.title = sized, legend.text = sized, strip.text = sized, plot.caption = sized,
    legend.key.height = unit(size + 3, "pt"), legend.key.width = unit(size + 5, "pt"),
    legend.box = "vertical", legend.box.spacing = unit(3, "pt"),
    panel.spacing = unit(7, "pt"), plot.margin = margin(2, 4, 2, 2)
  )
}

# A line may end after a space, or after a hyphen between words.
line_pieces <- function(texts) unlist(str_split(texts, "(?<=\\s|\\w\\w-)"))

wrap_to <- function(texts, width, size) {
  wrap_line <- function(line) {
    reduce(line_pieces(line), function(done, piece) {
      is_full <- text_width(str_trim(paste0(str_extract(done, "[^\n]*$"), piece)), size) > width
      if (is_full && nzchar(piece)) paste0(str_trim(done), "\n", piece) else paste0(done, piece)
    })
  }
  map_chr(str_split(as.character(texts), "\n"), \(lines) paste(map_chr(lines, wrap_line), collapse = "\n"))
}

with_wrapped_titles <- function(plot, width, size) {
  titles <- list(x = plot$labels[["x"]], caption = plot$labels[["caption"]])
  plot + do.call(labs, map(keep(titles, is.character), wrap_to, width, size))
}

# `across` is the most panels that a row may have. A grid of panels keeps its columns until it is folded.
with_narrow_facets <- function(plot, across, panel_width, size) {
  facet <- plot$facet
  params <- facet$params
  if (is.null(params$labeller)) {
    return(plot)
  }
  labeller <- params$labeller
  params$labeller <- function(labels) {
    titles <- labeller(labels)
    if (identical(attr(labels, "type"), "rows")) titles else map(titles, wrap_to, panel_width, size)
  }
  if (inherits(facet, "FacetWrap")) params[c("nrow", "ncol")] <- list(NULL, across)
  plot$facet <- ggproto(NULL, facet, params = params)
  plot
}

with_columns <- function(guide, columns) {
  if (identical(guide, "legend")) {
    guide_legend(ncol = columns, byrow = TRUE)
  } else if (inherits(guide, "GuideLegend")) {
    ggproto(NULL, guide, params = list_assign(guide$params, ncol = columns, nrow = NULL))
  } else if (inherits(guide, "legend")) {
    list_assign(guide, ncol = columns, nrow = NULL) # Before ggplot2 3.5, a guide is a list.
  } else {
    guide
  }
}

# `layout` is that of the plot as it is.
with_narrow_legends <- function(plot, layout, width) {
  boxes <- keep(layout$grobs[str_starts(layout$layout$name, "guide-box")], inherits, "gtable")
  if (all(map_dbl(boxes, \(box) fixed_length(box$widths)) <= width)) {
    return(plot)
  }
  columns <- max(1, width %/% (max(unlist(map(texts_in(layout, "^guide-box"), label_widths))) + 0.3))
  plot$scales <- plot$scales$clone()
  for (scale in plot$scales$scales) scale$guide <- with_columns(scale$guide, columns)
  own <- if (inherits(plot$guides, "Guides")) plot$guides$guides else plot$guides
  if (length(own) > 0) plot + do.call(guides, map(own, with_columns, columns)) else plot
}

# Some of a row of numbers can be left out, where each of a row of names is needed.
are_numbers <- function(labels) {
  length(labels) > 0 && all(str_detect(labels, "^([-+\u2212]?[0-9][-+0-9.,e]* ?\\S{0,3}|not recorded)$"))
}

x_axes <- "^axis-[bt]"

with_turned_names <- function(plot, layout, panel_width) {
  collide <- function(text) {
    order <- order(as.numeric(text$x))
    halves <- label_widths(text)[order] / 2
    places <- panel_width * as.numeric(text$x)[order]
    !are_numbers(text$label) && any(c(places - halves, panel_width + 0.08) < c(-0.08, places + halves + 0.03))
  }
  if (!some(texts_in(layout, x_axes), collide)) {
    return(plot)
  }
  widths <- unlist(map(texts_in(layout, x_axes), label_widths))
  count <- max(lengths(map(texts_in(layout, x_axes), "label")))
  can_slant <- max(widths) < 0.85 && panel_width / count > 0.33
  turn <- if (can_slant) c(angle = 40, vjust = 1) else c(angle = 90, vjust = 0.5)
  plot + theme(
    axis.text.x.bottom = element_text(angle = turn[["angle"]], hjust = 1, vjust = turn[["vjust"]]),
    axis.text.x.top = element_text(angle = 90, hjust = 0, vjust = 0.5)
  )
}

# Drops the numbers that would touch each other or the next panel's, from zero or the first one outwards.
with_thinned_numbers <- function(layout, panel_width) {
  thin <- function(text) {
    if (!inherits(text, "text") || !are_numbers(text$label)) {
      return(text)
    }
    places <- panel_width * as.numeric(text$x)
    widths <- label_widths(text)
    inside <- which(places - widths / 2 > -0.035 & places + widths / 2 < panel_width + 0.035)
    inside <- inside[order(places[inside])]
    from <- places[c(inside[text$label[inside] == "0%"], inside)[1]]
    shares <- (places[inside] - from) / panel_width
    fitting <- fitting_ticks(shares, widths[inside] + 0.04, c(-1, 1), 2 * panel_width)
    kept <- inside[fitting]
    text$label[!seq_along(places) %in% kept] <- ""
    text$check.overlap <- FALSE
    text
  }
  edit_parts(layout, x_axes, \(axis) edit_grobs(axis, thin))
}
