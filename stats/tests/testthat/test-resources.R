test_that("the extra time is found in the part that took it", {
  for (where in list(
    c("user_s", "user"),
    c("system_s", "system"),
    c("queue_wait_s", "queue"),
    c("blocked", "blocked")
  )) {
    parts <- time_parts(slowed(part = where[1]))
    expect_equal(parts$estimate, if_else(parts$part == where[2], mean(0.5 * wobble), 0))
    expect_equal(
      unlist(parts[parts$part == where[2], c("low", "high")]),
      t.test(0.5 * wobble)$conf.int,
      ignore_attr = TRUE
    )
  }
})

test_that("memory is compared as a ratio, and a folder without resources has none", {
  expect_equal(memory_overheads(slowed())$overhead_pct, 100)
  plain <- study_of(launches(native = base_values, box = base_values * wobble))
  expect_equal(c(nrow(memory_overheads(plain)), nrow(time_parts(plain))), c(0, 0))
})
