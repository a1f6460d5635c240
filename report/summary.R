# Lays out summary.md: the answer and the main tables, in Markdown. All users' text is escaped.

markdown_points <- function(lead, text) c(paste0("- **", as_markdown(lead), "** ", as_markdown(text)), "")

markdown_answer <- function(said, view) {
  sentences <- said$sentences
  table <- said$table
  row <- function(...) paste("|", paste(c(...), collapse = " | "), "|")
  entries <- as_markdown(paste0(table$overhead, " ", table$verdict, table$mark, recycle0 = TRUE))
  labels <- as_markdown(unique(table$label))
  c(
    if (nzchar(said$lead)) c(paste0("**", as_markdown(said$lead), "**"), ""),
    if (nzchar(said$advice)) c(paste("**What to choose.**", as_markdown(said$advice)), ""),
    if (nrow(sentences) > 0) {
      names <- paste0(sentences$opening, "**", as_markdown(sentences$label), "**")
      c(paste("-", names, as_markdown(sentences$rest)), "")
    },
    if (nrow(table) > 0) {
      c(
        row("Runtime", labels), row("---", rep("---", length(labels))),
        imap_chr(split(entries, fct_inorder(table$runtime)), function(own, name) {
          row(as_markdown(label_of(view, name)), own)
        }),
        "", as_markdown(said$key), ""
      )
    }
  )
}

summary_markdown <- function(page) {
  view <- page$view
  warned <- cautions(view)
  found <- findings(view)
  steps <- isolation_findings(view)
  changed <- change_points(view)
  memo <- bind_rows(glossary_points(view), memo_points(view))
  main <- c(
    "pooled", "confounders", "confirmed-causes", "totals", "network-setup", "fixture-steps", "unavailable"
  )
  tables <- keep(page$tables, \(table) table$name %in% main)
  picture <- function(figure) c(paste0("![", as_markdown(figure$alt), "](../figures/answer.png)"), "")
  c(
    paste("#", as_markdown(page$title)), "",
    paste0(as_markdown(byline(view, scope_line(view))), "."), "",
    markdown_answer(page$answer, view),
    unlist(map(in_section(page$figures, "answer"), picture)),
    if (nrow(changed) > 0) c("## What changed", "", markdown_points(changed$lead, changed$text)),
    if (nrow(warned) > 0) c("## Cautions", "", markdown_points(warned$lead, warned$text)),
    unlist(map(in_section(page$tables, "untraced"), markdown_table)),
    "## The study", "", markdown_points(memo$lead, memo$text),
    if (nrow(found) > 0) c("## By runtime", "", markdown_points(paste0(found$runtime, ":"), found$text)),
    if (nrow(steps) > 0) c("## Where the cost comes from", "", markdown_points(steps$lead, steps$text)),
    if (length(tables) > 0) c("## Tables", "", unlist(map(tables, markdown_table))),
    "The figures and the method are in [report.html](report.html)."
  )
}
