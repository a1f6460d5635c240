notes_of <- function(launches = made_up(), ..., manifest = NULL) {
  answer(view_of(launches, runs = planned(launches, status = "ok", ...), manifest = manifest))$notes
}

test_that("outputs that drift apart or were accepted reach the answer, by their codes", {
  expect_length(notes_of(warnings = "drifts-apart", warning_codes = "format"), 0)
  notes <- notes_of(warning_codes = note_if(runtime == "box", "drifts-apart any-output"))
  expect_match(notes[1], "^Some outputs drift apart. Those of hpl under box ")
  expect_match(notes[2], "same_output = false, nothing proves that hpl under box did the same work")
})

test_that("a crash is named although its block was run again", {
  launches <- made_up()
  runs <- planned(launches, status = "ok")
  crash <- mutate(runs[2, ], run_id = "earlier", status = "failed", cause = "crash", reason = "signal 11")
  expect_match(
    answer(view_of(launches, runs = bind_rows(crash, runs)))$notes,
    "^1 launch crashed: hpl under box.* signal 11.$"
  )
})

test_that("a released folder's note says only what applies", {
  expect_length(notes_of(manifest = list(format_version = 3)), 0)
  expect_match(
    notes_of(manifest = list(format_version = 1, benchmarks = list(hpl = list(passed = "^ok")))),
    "It did not prove that the order of launches was balanced. A new sweep does.$"
  )
  note <- notes_of(manifest = list(
    format_version = 2, benchmarks = list(hpl = list(program = "x")), single_copy = list(native = FALSE),
    runtimes = list(list(name = "native"), list(name = "box", image_sha256 = "ab"))
  ))
  expect_match(note, "same work on hpl, nor that box ran inside the image.* single-copy transfers were off")
  expect_no_match(note, "sustained")
  expect_match(answer(view_in_turns(manifest = list(format_version = 2)))$notes, "sustained launches")
})

test_that("imported runs have one note, in any format", {
  launches <- mutate(unplaced(made_up()), run_id = sprintf("import-%04d", row_number()))
  for (format in c(1, 3)) {
    expect_match(notes_of(launches, manifest = list(format_version = format)), "^The runs were imported.")
  }
})
