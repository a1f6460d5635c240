# Metrics of a runtime itself, which the baseline cannot have. They are described, and never compared.

# These two keep that standing whichever runtime is the baseline, and each has a place in the report.
setup_metric <- "network_setup_s"
cipher_metric <- "cipher_GBs"

# For each measurement. Any other metric counts if the baseline never gave it, though it ran a benchmark that
# did. A headline never counts, so a baseline that lacks one is still noticed.
is_described <- function(values, benchmarks, baseline) {
  base <- values$runtime == baseline
  own <- setdiff(values$metric[values$benchmark %in% values$benchmark[base]], values$metric[base])
  headline <- benchmarks$headline[match(values$benchmark, benchmarks$benchmark)]
  values$metric %in% c(setup_metric, cipher_metric, own) & values$metric != headline
}

# A job sets its network up once, however many of its launches carry the time.
once_per_job <- function(described, runs) {
  described$job_id <- runs$job_id[match(described$run_id, runs$run_id)]
  repeated <- duplicated(described[c("runtime", "metric", "job_id", "value")])
  described[!(repeated & described$metric == setup_metric), ]
}
