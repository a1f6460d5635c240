# Lays any figure() out again for a paper's column. It works on the finished plot, so a figure's own code
# need not know. Lengths are in inches.

column_widths <- c(3.3, 7)
most_paper_height <- 8.4
paper_resolution <- 400

# Smaller type is used only where the labels beside a panel would leave it no room.
paper_sizes <- c(7, 6, 5)
screen_size <- 8.5

# The width of a panel that does not cut these texts off. Over half a column already gives it a whole row.
width_to_hold <- function(text, scale) {
  widths <- scale * label_widths(text)
  x <- pmin(pmax(as.numeric(text$x), 0.01), 0.99)
  pmax(widths, pmin(widths * pmax(text$hjust / x, (1 - text$hjust) / (1 - x)), column_widths[1] / 2))
}

least_panel_width <- function(layout, size) {
  ticks <- map(texts_in(layout, x_axes), "label")
  on_axis <- map_dbl(ticks, \(labels) if (are_numbers(labels)) 0.95 else length(labels) * 2 * size / 72)
  inside <- unlist(map(texts_in(layout, "^panel"), width_to_hold, size / screen_size))
  words <- str_trim(line_pieces(labels_in(layout, "^strip-[bt]")))
  max(0.4, on_axis, inside + 0.06, text_width(words, size), na.rm = TRUE)
}

# Returns how many panels fit `across` the figure, which may be none, and the `width` that each then has.
panel_room <- function(layout, width, size) {
  columns <- panel_places(layout, "l")
  between <- fixed_length(layout$widths[min(columns):max(columns)])
  gap <- between / max(1, length(columns) - 1)
  room <- width - fixed_length(layout$widths) + between + gap
  fitting <- min(length(columns), room %/% (least_panel_width(layout, size) + gap))
  across <- ceiling(length(columns) / ceiling(length(columns) / max(1, fitting)))
  list(fits = fitting >= 1, across = across, width = max(0.1, room / across - gap))
}

# Keeps the panels in the layout's columns `kept`, each as wide as if there were `across` of them.
with_panel_columns <- function(layout, kept, across) {
  all <- panel_places(layout, "l")
  spans <- layout$layout$l == min(all) & layout$layout$r == max(all)
  layout$layout$l[spans] <- min(kept)
  layout$layout$r[spans] <- max(kept)
  part <- layout[, setdiff(seq_len(ncol(layout)), setdiff(min(all):max(all), min(kept):max(kept)))]
  if (length(kept) < across) gtable::gtable_add_cols(part, unit(across - length(kept), "null")) else part
}

# Gives the legend and the title of the x axis the whole width, since the panels may be narrower than they.
with_wide_titles <- function(layout, width) {
  is_title <- str_detect(layout$layout$name, "^(guide-box(-top|-bottom)?|xlab-[bt])$")
  needs <- map_dbl(layout$grobs[is_title], \(grob) {
    words <- unlist(map(grob$children, label_widths))
    if (inherits(grob, "gtable")) fixed_length(grob$widths) else max(0, words)
  })
  wide <- which(is_title)[needs > width]
  layout$layout$l[wide] <- 1
  layout$layout$r[wide] <- ncol(layout)
  layout
}

# Stacks `folds` of one plot, with the legend above the first and the key below the last.
stacked_folds <- function(folds, share_height) {
  rows <- range(folds[[1]]$layout$t[str_detect(folds[[1]]$layout$name, "^(panel|strip|axis)")])
  parts <- imap(unname(folds), function(fold, i) {
    fold[(if (i == 1) 1 else rows[1]):(if (i == length(folds)) nrow(fold) else rows[2]), ]
  })
  fixed <- map_dbl(parts, \(part) fixed_length(part$heights))
  shares <- map_dbl(parts, height_shares)
  # Panels can be made lower, unless each of their lines has a name.
  if (every(texts_in(folds[[1]], "^axis-[lr]"), \(text) are_numbers(text$label))) {
    share_height <- min(share_height, max(0.6 * share_height, (most_paper_height - sum(fixed)) / sum(shares)))
  }
  heights <- fixed + share_height * shares
  list(layout = gtable::gtable_col("folds", parts, unit(1, "npc"), inches(heights)), height = sum(heights))
}

# Columns of panels that do not fit side by side go below each other, and then on to further pages.
folded_pages <- function(layout, room, share_height) {
  columns <- panel_places(layout, "l")
  folds <- map(split(columns, (seq_along(columns) - 1) %/% room$across), function(kept) {
    with_wide_titles(with_panel_columns(layout, kept, room$across), length(kept) * room$width)
  })
  height <- \(count) stacked_folds(folds[seq_len(count)], share_height)$height
  per_page <- max(1, which(map_dbl(seq_along(folds), height) <= most_paper_height + 0.01))
  unname(map(split(folds, (seq_along(folds) - 1) %/% per_page), stacked_folds, share_height))
}

# Returns the figure's pages, each with a `layout` and its `height`. Nearly every figure has one.
paper_pages <- function(figure, width) {
  for (size in paper_sizes) {
    plot <- figure$plot + paper_theme(size)
    first <- ggplotGrob(plot)
    room <- panel_room(first, width, size)
    if (room$fits) break
  }
  scale <- size / screen_size
  share_height <- (scale * figure$height - fixed_length(first$heights)) / height_shares(first)
  layout <- with_wrapped_titles(plot, width - 0.15, size) |>
    with_narrow_facets(room$across, room$width, size) |>
    with_narrow_legends(first, width - 0.1) |>
    with_turned_names(first, room$width) |>
    ggplotGrob() |>
    with_thinned_numbers(room$width) |>
    edit_parts("^panel", \(panel) grid::grobTree(panel, gp = grid::gpar(cex = scale, lex = scale)))
  folded_pages(layout, room, share_height)
}
