explained <- function(study) explain_study(study, analyse(study))

test_that("the order of two differences follows where the time went", {
  both <- differing(c("computing", "calling"), c(1, 0.8), c("user", "system"))
  expect_equal(explained(slowed(part = "user_s", differences = both))$causes$name, c("computing", "calling"))
  expect_equal(
    explained(slowed(part = "system_s", differences = both))$causes$name,
    c("calling", "computing")
  )
  expect_equal(explained(slowed(part = "blocked", differences = both))$outcomes$outcome, "not explained")
})

test_that("a runtime that is not slower gets no cause, and only a confounder is named beside its verdict", {
  both <- differing(c("libblas.so", "mnt"), 1, "user", c("library", "namespace"), c("confounder", "nature"))
  study <- slowed(extra = 0.001, differences = both)
  expect_equal(nrow(explained(study)$causes), 0)
  expect_equal(analyse(study)$summary$confounders, "libraries: libblas.so")
})

test_that("a test says how much of the gap a difference accounts for, and a refuted one is dropped", {
  tested <- function(left, parent) {
    study <- slowed(differences = differing("A", 1, "user"))
    third <- base_values * 2^left * rev(wobble)
    folder <- folder_of(
      launches(
        native = base_values,
        box = 2 * base_values * wobble,
        third = third,
        metric = "elapsed_s",
        benchmark = "solver"
      ),
      manifest = list(
        runtimes = list(list(name = "third", explains = "box", extends = parent, isolates = "variable A"))
      )
    )
    dir.create(file.path(study$dir, "explain", "one"), recursive = TRUE)
    file.rename(folder, file.path(study$dir, "explain", "one", "results"))
    explained(study)
  }
  expect_equal(tested(0.25, "box")$tests$share, 0.75, tolerance = 0.01)
  expect_equal(tested(0.25, "box")$outcomes$outcome, "confirmed")
  expect_equal(tested(0.25, "native")$outcomes$outcome, "partly confirmed")
  expect_equal(tested(1, "box")$outcomes$outcome, "not explained")
})
