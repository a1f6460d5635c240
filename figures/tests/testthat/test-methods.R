test_that("the paragraph has this study's versions and settings, and no method that it did not use", {
  box <- list(name = "box", description = "Box, as it comes", command = "box run", version = "4.2")
  manifest <- list(runtimes = list(box), analysis = list(alpha = 0.01, margin = 0.02))
  text <- methods_text(view_of(made_up(), manifest = manifest))
  expect_match(text, "compare box with native. Here box is Box 4.2, as it comes.", fixed = TRUE)
  expect_match(text, "within 2% at alpha = 0.01.* significant at 0.005 ")
  expect_no_match(text, "round|slice|control|pilot|Welch|cause")
  expect_match(methods_text(view_in_turns()), "took turns")
  expect_match(methods_text(view_of(unplaced(made_up(ppn = 1L)))), "Welch")
})

test_that("thin or odd data gives one paragraph with no gap in it", {
  for (launches in thin_studies()) expect_no_match(methods_text(view_of(launches)), "NA|Inf|  | [.,]")
})
