# Reads and edits a plot that ggplot2 has laid out. Lengths are in inches. Measuring needs an open device.

# Applies `edit` to a grob and to every grob inside it.
edit_grobs <- function(grob, edit) {
  if (inherits(grob, "gtable")) grob$grobs[] <- lapply(grob$grobs, edit_grobs, edit)
  if (length(grob$children) > 0) grob$children[] <- lapply(grob$children, edit_grobs, edit)
  edit(grob)
}

# Edits the parts of `layout` whose names match `pattern`.
edit_parts <- function(layout, pattern, edit) {
  chosen <- str_detect(layout$layout$name, pattern)
  layout$grobs[chosen] <- lapply(layout$grobs[chosen], edit)
  layout
}

# The text grobs in the parts of `layout` whose names match `pattern`.
texts_in <- function(layout, pattern) {
  inside <- function(grob) {
    if (inherits(grob, "text")) list(grob) else do.call(c, lapply(c(grob$grobs, grob$children), inside))
  }
  unname(as.list(do.call(c, lapply(layout$grobs[str_detect(layout$layout$name, pattern)], inside))))
}

labels_in <- function(layout, pattern) as.character(unlist(map(texts_in(layout, pattern), "label")))

label_widths <- function(text) {
  text_width(as.character(text$label), text$gp$fontsize[1], any(text$gp$font == 2))
}

# The part of some widths or heights that does not stretch.
fixed_length <- function(lengths) {
  if (length(lengths) == 0) 0 else grid::convertHeight(sum(lengths), "in", valueOnly = TRUE)
}

# The columns ("l") or rows ("t") of the layout that hold panels.
panel_places <- function(layout, side) {
  sort(unique(layout$layout[[side]][str_starts(layout$layout$name, "panel")]))
}

# The sum of the shares by which the rows of panels divide the free height.
height_shares <- function(layout) sum(as.numeric(layout$heights[panel_places(layout, "t")]))
