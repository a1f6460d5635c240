# A study in which `box` takes `extra` seconds more than bare metal's one, and spends them as `part` says.
slowed <- function(extra = 0.5, part = "user_s", differences = NULL, ...) {
  times <- list(native = base_values / 10, box = base_values / 10 + extra * wobble)
  measurements <- launches(native = times$native, box = times$box, metric = "elapsed_s", benchmark = "solver")
  resources <- transmute(
    measurements,
    run_id,
    max_rss_bytes = if_else(runtime == "box", 2e6, 1e6),
    user_s = rep(times$native, 2),
    system_s = 0,
    queue_wait_s = 0,
    helper_rss_bytes = 0
  )
  if (part != "blocked") {
    resources[[part]] <- resources[[part]] + measurements$value - rep(times$native, 2)
  }
  study_of(
    measurements,
    resources = resources,
    differences = first_given(differences, differing("A", 0.1, "user")),
    ...
  )
}

differing <- function(name, weight, parts, kind = "variable", class = "confounder") {
  tibble(
    runtime = "box",
    baseline = "native",
    benchmark = "solver",
    nodes = 1L,
    ppn = 1L,
    threads = 1L,
    threading = "divided",
    size = 1000,
    kind,
    name,
    value = "1",
    baseline_value = "unset",
    class,
    weight,
    parts
  )
}
