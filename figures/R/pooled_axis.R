# The axis of the figures of pooled overheads, which must show a cost of 2% beside one of 1,000%.

# Returns round overheads as log ratios, with those that deserve a tick most coming first.
tick_candidates <- function(limits, margin, stretched) {
  if (!stretched) {
    return(log_ratio(keep(pretty(as_percent(limits), 6), \(x) x > -100)))
  }
  slower <- c(100 * margin, 100, 20, 10^(3:21), 50, 10, 300, 200, 500, 2, 1)
  faster <- c(min(100 * margin, 50), 50, 20, 90, 99, 10, 75, 2, 1)
  unique(log_ratio(c(0, slower[1], -faster[1], slower[-1], -faster[-1])))
}

# Keeps the ticks whose labels fit. Each label takes its `sizes` out of the `room` that the whole axis has.
fitting_ticks <- function(places, sizes, limits, room) {
  inside <- which(between(places, limits[1], limits[2]))
  # Evenly spaced ticks are thinned from zero outwards, so that they stay symmetrical.
  if (!is.unsorted(places)) inside <- inside[order(abs(places[inside]))]
  kept <- reduce(inside, .init = integer(), function(kept, i) {
    c(kept, if (all(abs(places[i] - places[kept]) / diff(limits) * room >= (sizes[i] + sizes[kept]) / 2)) i)
  })
  kept[order(places[kept])]
}

# The axis is logarithmic in the ratio. If the margin would then be a sliver, it is also stretched near zero.
# `place` adds the positions `estimate`, `low` and `high` to rows, and `margin` is for margin_band().
pooled_axis <- function(rows, margin) {
  band <- log1p(margin)
  ratios <- overhead_limits(rows, margin)
  stretched <- diff(ratios) > min(10 * band, log(4))
  at <- if (stretched) \(x) asinh(x / min(band, 0.2)) else identity
  limits <- at(ratios)
  list(
    limits = limits,
    margin = expm1(at(band)),
    key = if (stretched) " The axis is stretched near zero." else "",
    place = \(rows) mutate(with_log_ratios(rows), across(c(estimate, low, high), at)),
    scale = function(scale, room, size) {
      ticks <- tick_candidates(ratios, margin, stretched)
      labels <- overhead_labels(ticks)
      # ggplot2 adds 5% at each end, and a tick may stand there.
      kept <- fitting_ticks(at(ticks), size(labels), limits + c(-0.05, 0.05) * diff(limits), room)
      scale(breaks = at(ticks[kept]), labels = labels[kept])
    }
  )
}
