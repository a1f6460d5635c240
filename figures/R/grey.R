# Turns a figure grey, for print.

# Several of the runtimes' colours are equally bright, so each has its own grey. The first are furthest apart.
runtime_greys <- c("#404040", "#949494", "#616161", "#A8A8A8", "#262626", "#757575", "#505050")

as_grey <- function(colours) {
  channels <- grDevices::col2rgb(colours, alpha = TRUE) / 255
  own <- match(grDevices::rgb(t(channels)), runtime_colours)
  brightness <- colSums(channels[1:3, , drop = FALSE] * c(0.299, 0.587, 0.114))
  brightness[!is.na(own)] <- grDevices::col2rgb(runtime_greys[own[!is.na(own)]])[1, ] / 255
  grDevices::grey(pmin(brightness, 1), channels[4, ])
}

in_grey <- function(layout) {
  edit_grobs(layout, function(grob) {
    for (part in c("col", "fill")) {
      if (is.character(grob$gp[[part]])) grob$gp[[part]] <- as_grey(grob$gp[[part]])
    }
    grob
  })
}
