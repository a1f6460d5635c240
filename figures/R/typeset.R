# Sets text on a page with grid. A block has a `height`, and a function that draws it with its top left corner
# at (x, y). Lengths are in inches and y runs down the page. Measuring needs an open graphics device.

block <- function(height, draw = function(x, y) NULL) list(height = height, draw = draw)

stacked <- function(...) {
  blocks <- compact(list(...))
  heights <- map_dbl(blocks, "height")
  block(sum(heights), \(x, y) walk2(blocks, cumsum(heights) - heights, \(one, down) one$draw(x, y + down)))
}

inches <- function(x) unit(x, "in")
from_top <- function(y) unit(1, "npc") - inches(y)
font <- function(size, bold, colour = ink) grid::gpar(fontsize = size, fontface = 1 + bold, col = colour)

text_width <- function(text, size, bold = FALSE) {
  if (length(text) == 0) {
    return(numeric())
  }
  grid::pushViewport(grid::viewport(gp = font(size, bold)))
  on.exit(grid::popViewport())
  grid::convertWidth(grid::stringWidth(text), "in", valueOnly = TRUE)
}

put_text <- function(text, x, y, size, bold = FALSE, colour = ink, hjust = 0) {
  grid::grid.text(text, inches(x), from_top(y), hjust = hjust, vjust = 0, gp = font(size, bold, colour))
}

put_box <- function(x, y, width, height, fill) {
  grid::grid.rect(
    inches(x), from_top(y), inches(width), inches(height),
    just = c("left", "top"), gp = grid::gpar(fill = fill, col = NA)
  )
}

# Shortens each text in its middle until it fits.
fit_text <- function(text, width, size, bold = FALSE) {
  repeat {
    over <- text_width(text, size, bold) / width
    long <- which(over > 1 & nchar(text) > 3)
    if (length(long) == 0) {
      return(text)
    }
    text[long] <- map2_chr(text[long], pmax(3, floor(nchar(text[long]) / over[long])), clip_text)
  }
}

# Wraps `texts`, of which some are `bold`, as one paragraph. After `most` lines it ends in an ellipsis.
paragraph <- function(texts, width, size, bold = FALSE, colour = ink, most = Inf) {
  words <- str_split(one_line(texts), " ")
  bold <- rep(rep_len(bold, length(texts)), lengths(words))
  words <- unlist(words)
  bold <- bold[nzchar(words)]
  words <- words[nzchar(words)]
  widths <- numeric(length(words))
  for (face in unique(bold)) {
    words[bold == face] <- fit_text(words[bold == face], width - 0.3, size, face)
    widths[bold == face] <- text_width(paste0(words[bold == face], " "), size, face)
  }
  line <- left <- numeric(length(words))
  for (i in seq_along(words)[-1]) {
    left[i] <- left[i - 1] + widths[i - 1]
    wraps <- left[i] + widths[i] > width - if (line[i - 1] + 1 == most) 0.2 else 0
    line[i] <- line[i - 1] + wraps
    if (wraps) left[i] <- 0
  }
  # Each stretch of one face is drawn as one string, so that the text can be selected and searched.
  runs <- tibble(words, bold, line, left, group = consecutive_id(line, bold)) |>
    summarise(text = paste(words, collapse = " "), across(c(bold, line, left), first), .by = group) |>
    filter(line < most)
  if (any(line >= most)) runs$text[nrow(runs)] <- paste(last(runs$text), "\u2026")
  leading <- 1.36 * size / 72
  block(leading * n_distinct(runs$line), function(x, y) {
    put_text(runs$text, x + runs$left, y + leading * (runs$line + 0.76), size, runs$bold, colour)
  })
}
