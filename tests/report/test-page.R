root <- normalizePath(file.path("..", ".."))
source(file.path(root, "report", "load.R"), chdir = TRUE)
source(file.path(root, "figures", "tests", "testthat", "helper-view.R"), local = TRUE)
for (part in c("page.R", "first_screen.R", "summary.R")) {
  source(file.path(root, "report", part), local = TRUE, encoding = "UTF-8")
}

test_that("report/ uses only what the two packages export", {
  files <- list.files(file.path(root, "report"), "[.]R$", full.names = TRUE)
  rmd <- file.path(root, "report", "report.Rmd")
  chunks <- knitr::purl(rmd, tempfile(), quiet = TRUE)
  inline <- unlist(str_extract_all(readLines(rmd), "(?<=`r )[^`]+"))
  code <- c(list_c(map(c(files, chunks), \(file) as.list(parse(file)))), as.list(parse(text = inline)))
  whole <- as.function(list(as.call(c(as.name("{"), code))))
  used <- codetools::findGlobals(whole, merge = FALSE)
  private <- unlist(map(c("hpccstats", "hpccfigures"), \(package) {
    setdiff(ls(asNamespace(package)), getNamespaceExports(package))
  }))
  expect_true(all(c("study_view", "findings", "show_fraction") %in% used$functions))
  expect_equal(intersect(unlist(used), private), character())
  expect_equal(discard(used$functions, exists, envir = globalenv()), character())
  expect_equal(intersect(all.names(body(whole)), c(":::", "asNamespace", "getFromNamespace")), character())
})

test_that("Method lists all of the plan's warnings", {
  view <- view_of(made_up(), manifest = list(warnings = list("It fits in cache.", "Another.")))
  expect_output(method_notes(view), "<li>Another.</li>", fixed = TRUE)
})

test_that("the summary and the first screen of thin or odd data print no NA", {
  iwalk(thin_studies(), function(launches, name) {
    view <- view_of(launches)
    page <- list(view = view, title = name, answer = answer(view), tables = study_tables(view))
    text <- unname(c(summary_markdown(page), first_screen(page)))
    expect_equal(str_subset(text, "\\b(NA|NaN|Inf|NULL)\\b"), character(), label = name)
  })
})
