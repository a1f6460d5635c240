# Defines the theme, each runtime's colour and shape, and the axes that several figures share.

ink <- "#1c2330"
faint_ink <- "#566070"
margin_fill <- "#8ABC9850" # It is translucent, so that the grid shows through.
verdict_fills <- c(slower = "#f6cdb8", faster = "#c9e0f2", equivalent = "#cfe8d8", inconclusive = "#eef0f3")

make_theme <- function() {
  theme_minimal(base_size = 10) +
    theme(
      text = element_text(colour = ink),
      axis.text = element_text(colour = faint_ink, size = 8.5),
      axis.title = element_text(size = 9),
      axis.title.x.top = element_text(margin = margin(b = 6)),
      legend.position = "top",
      legend.box = "vertical",
      legend.title = element_blank(),
      legend.text = element_text(size = 9),
      legend.margin = margin(0, 0, 0, 0),
      legend.spacing.y = unit(0, "pt"),
      legend.key.height = unit(13, "pt"),
      panel.border = element_rect(colour = "#c9ced6", fill = NA, linewidth = 0.4),
      panel.grid.major = element_line(colour = "#e9ebef", linewidth = 0.3),
      panel.grid.minor = element_blank(),
      panel.spacing = unit(9, "pt"),
      plot.background = element_rect(fill = "white", colour = NA),
      plot.caption = element_text(colour = faint_ink, size = 8, hjust = 0),
      plot.caption.position = "plot",
      plot.margin = margin(6, 12, 6, 6),
      strip.placement = "outside",
      strip.clip = "off",
      strip.text = element_text(colour = ink, size = 8.5, lineheight = 1.05)
    )
}

# A theme takes as long to make as a small figure takes to draw, so each session makes it once.
theme_study <- local({
  made <- NULL
  function() {
    if (is.null(made)) made <<- make_theme()
    made
  }
})

# These are Okabe and Ito's colours, with Tol's wine in place of yellow, which is hard to see on white.
runtime_colours <- c("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255")

# With more than eight runtimes the colours repeat, but with different shapes.
runtime_styles <- function(runtimes, baseline, control = NULL, labels = runtimes) {
  shapes <- c(17, 15, 18, 4, 6, 0, 8, 5)
  turn <- match(runtimes, setdiff(runtimes, c(baseline, control))) - 1
  labels <- clip_text(labels, 28)
  tibble(
    runtime = runtimes,
    label = make.unique(labels, sep = " #"),
    colour = coalesce(runtime_colours[turn %% 7 + 1], if_else(runtimes == baseline, "#000000", "#858585")),
    shape = coalesce(shapes[turn %% 8 + 1], if_else(runtimes == baseline, 16, 1))
  )
}

legend_columns <- function(styles) max(1, min(nrow(styles), 95 %/% (max(nchar(styles$label)) + 7)))

legend_height <- function(styles) 0.2 * ceiling(nrow(styles) / legend_columns(styles)) + 0.15

runtime_scales <- function(styles, legend = TRUE) {
  manual <- function(scale, values, ...) {
    guide <- guide_legend(ncol = legend_columns(styles), byrow = TRUE, order = 1, ...)
    scale(
      values = set_names(values, styles$runtime), breaks = styles$runtime, labels = styles$label,
      guide = if (legend) guide else "none"
    )
  }
  list(
    manual(scale_colour_manual, styles$colour, override.aes = list(alpha = 1, size = 2.2)),
    manual(scale_shape_manual, styles$shape)
  )
}

# Overheads are drawn as log ratios, so that twice and half the time lie equally far from zero.
log_ratio <- function(percent) pmin(pmax(log1p(percent / 100), -50), 50)

overhead_breaks <- function(limits, most = 5) {
  if (diff(limits) < log(2.6)) {
    return(log_ratio(keep(pretty(as_percent(limits), most - 1), \(x) x > -100)))
  }
  if (diff(limits) < log(4.5) && max(abs(limits)) < log(5)) {
    return(log_ratio(c(-75, -50, 0, 50, 100, 200, 300)))
  }
  steps <- log(c(2, 4, 10^(2^(0:5))))
  step <- steps[c(which(diff(limits) / steps <= most), length(steps))[1]]
  step * seq(floor(limits[1] / step), ceiling(limits[2] / step))
}

overhead_labels <- function(x) {
  percent <- signif(round(as_percent(x), 8), 6)
  percent <- if_else(percent < -90, signif(100 + percent, 2) - 100, percent)
  text <- if_else(abs(percent) >= 1e7, sprintf("%.0e", abs(percent)), plain_numbers(abs(percent)))
  paste0(c("\u2212", "", "+")[sign(percent) + 2], text, "%")
}

plain_numbers <- function(x) {
  map_chr(x, \(one) format(one, big.mark = ",", scientific = 5, trim = TRUE, drop0trailing = TRUE))
}

overhead_scale <- function(scale, most = 5, ...) {
  scale(breaks = \(limits) overhead_breaks(limits, most), labels = overhead_labels, ...)
}

# The limits include every estimate and the margin. A much wider interval is cut off at the edge.
overhead_limits <- function(rows, margin) {
  core <- range(log_ratio(rows$overhead_pct), c(-1.3, 1.3) * log1p(margin), na.rm = TRUE)
  ends <- range(core, log_ratio(c(rows$ci_low_pct, rows$ci_high_pct)), na.rm = TRUE)
  c(max(ends[1], core[1] - log(2)), min(ends[2], core[2] + log(2)))
}

margin_band <- function(margin, along = "x") {
  band <- c(-1, 1) * log1p(margin)
  x <- if (along == "x") band else c(-Inf, Inf)
  y <- if (along == "x") c(-Inf, Inf) else band
  list(
    annotate("rect", xmin = x[1], xmax = x[2], ymin = y[1], ymax = y[2], fill = margin_fill),
    if (along == "x") {
      geom_vline(xintercept = 0, colour = faint_ink, linewidth = 0.35)
    } else {
      geom_hline(yintercept = 0, colour = faint_ink, linewidth = 0.35)
    }
  )
}

overhead_title <- function(against) {
  paste0("Extra time against ", clip_text(against, 28), " (lower is better)")
}

# The axis starts at zero, so that a small difference looks small. It is logarithmic if the range is too wide.
value_scale <- function(rows, log = FALSE) {
  span <- tapply(rows$value, rows$scale_group, \(value) max(value) / min(value))
  if (all(rows$value > 0) && (log || any(span > 15, na.rm = TRUE))) {
    return(list(scale_y_log10(labels = plain_numbers), labs(caption = "Values on a logarithmic axis.")))
  }
  scale_y_continuous(
    limits = \(found) range(0, found), labels = plain_numbers, expand = expansion(c(0, 0.08)), n.breaks = 5
  )
}

# Makes an axis for counts, which is linear if they are evenly spaced and logarithmic otherwise. `at` gives
# the position of a value, and `gap` is the width that the runtimes share at each value.
count_axis <- function(values, ticks = 8, label = show_count, log = FALSE) {
  known <- sort(unique(values))
  log <- (log || n_distinct(diff(known)) > 1) && length(known) > 1
  scaled <- function(x) if (log) log2(pmax(x, min(known[known > 0]) / 2)) else as.numeric(x)
  at <- function(x) coalesce(scaled(x), min(scaled(known), 1) - 1)
  shown <- sort(unique(values), na.last = FALSE)
  places <- at(shown)
  gap <- if (length(places) > 1) max(min(diff(places)), diff(range(places)) / 60) else 1
  room <- (diff(range(places)) + gap) / ticks
  if (length(known) > max(ticks, 12)) {
    round <- if (log) 2^(0:62) else pretty(known, ticks)
    shown <- unique(c(shown[1], round[between(round, min(known), max(known))]))
  }
  marks <- at(shown)
  kept <- reduce(seq_along(marks), \(kept, i) c(kept, if (marks[i] - marks[last(kept)] >= room) i))
  list(
    at = at, gap = gap, count = length(places),
    scale = scale_x_continuous(
      breaks = marks[kept], labels = if_else(is.na(shown[kept]), "not recorded", label(shown[kept])),
      limits = range(places) + c(-0.5, 0.5) * gap, expand = expansion(0.01)
    )
  )
}

# Offsets the runtimes sideways at each value, always in the same order.
dodged <- function(axis, values, runtimes, styles) {
  count <- nrow(styles)
  step <- axis$gap * min(0.09, 0.6 / count)
  axis$at(values) + (match(runtimes, styles$runtime) - (count + 1) / 2) * step
}
