both <- launches(native = base_values, box = base_values * wobble * 0.8)

test_that("a metric of the runtime alone changes no comparison", {
  for (metric in c("cipher_GBs", "network_setup_s", "mine")) {
    study <- study_of(bind_rows(both, launches(box = base_values, metric = metric)))
    expect_identical(analyse(study), analysis_of(both))
    expect_equal(study$described$value, base_values)
  }
})

test_that("set-up time is not compared even where the baseline has it", {
  setups <- launches(native = base_values, box = base_values * wobble, metric = "network_setup_s")
  expect_identical(analysis_of(bind_rows(both, setups)), analysis_of(both))
})

test_that("a cipher's speed by size is not compared even where the baseline has it", {
  speeds <- launches(native = base_values, box = base_values * wobble, metric = "cipher_GBs_1024B")
  expect_identical(analysis_of(bind_rows(both, speeds)), analysis_of(both))
})

test_that("a baseline that lacks a headline or a whole benchmark is still noticed", {
  times <- launches(native = base_values, box = base_values, metric = "elapsed_s")
  crashed <- launches(box = base_values, metric = "mine", benchmark = "fft")
  rows <- compared(bind_rows(times, launches(box = base_values), crashed))
  expect_setequal(rows$metric[rows$untested_because == "no_baseline"], c("HPL_Tflops", "mine"))
})

test_that("a set-up counts once a job", {
  setups <- launches(box = c(2, 2, 2, 5, 2), metric = "network_setup_s")
  runs <- mutate(setups, status = "ok", job_id = c("1", "1", "1", "2", "3"))
  expect_equal(study_of(bind_rows(both, setups), runs = runs)$described$value, c(2, 5, 2))
})
