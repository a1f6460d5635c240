# Some metrics measure a runtime itself, so the baseline has no value. The report shows them without a test.

# These two are never compared, whichever runtime is the baseline.
setup_metric <- "network_setup_s"
cipher_metric <- "cipher_GBs"

# Says for each measurement whether it is only described. That includes a metric that the baseline never gave
# although it ran the benchmark. A headline metric is always compared, so that its absence is noticed.
is_described <- function(values, benchmarks, baseline) {
  base <- values$runtime == baseline
  own <- setdiff(values$metric[values$benchmark %in% values$benchmark[base]], values$metric[base])
  headline <- benchmarks$headline[match(values$benchmark, benchmarks$benchmark)]
  # The cipher's speed at one message size has that size after its name, as in cipher_GBs_1024B.
  by_size <- str_detect(values$metric, paste0("^", cipher_metric, "_\\d+B$"))
  (by_size | values$metric %in% c(setup_metric, cipher_metric, own)) & values$metric != headline
}

# A job sets up its network once, but every launch of the job repeats that time. Keep one of them.
once_per_job <- function(described, runs) {
  described$job_id <- runs$job_id[match(described$run_id, runs$run_id)]
  repeated <- duplicated(described[c("runtime", "metric", "job_id", "value")])
  described[!(repeated & described$metric == setup_metric), ]
}
