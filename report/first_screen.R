# Lays out the page's first screen, which has the same parts as brief.pdf. All users' text is escaped.

html_sentences <- function(said, styles) {
  sentences <- left_join(said$sentences, styles, by = "runtime")
  c(
    "<div class=\"sentences\">",
    if (nzchar(said$lead)) paste0("<p class=\"lead\">", as_html(said$lead), "</p>"),
    paste0(
      "<p class=\"sentence\" style=\"border-color: ", sentences$colour, "\">", sentences$opening, "<strong>",
      as_html(sentences$runtime), "</strong> ", as_html(sentences$rest), "</p>",
      recycle0 = TRUE
    ),
    "</div>"
  )
}

html_answer_table <- function(said) {
  table <- said$table
  if (nrow(table) == 0) {
    return(NULL)
  }
  entries <- paste0(
    "<td class=\"verdict ", table$verdict, "\" data-benchmark=\"", as_html(table$label), "\"><b>",
    table$overhead, "</b> ", table$verdict, table$mark, "</td>"
  )
  rows <- map_chr(split(entries, fct_inorder(table$runtime)), paste, collapse = "")
  c(
    "<div class=\"scroll\" tabindex=\"0\"><table id=\"table-answer\" aria-label=\"Overheads and verdicts\">",
    "<thead><tr><td></td>", paste0("<th scope=\"col\">", as_html(unique(table$label)), "</th>"),
    "</tr></thead><tbody>",
    paste0("<tr><th scope=\"row\">", as_html(names(rows)), "</th>", rows, "</tr>"),
    "</tbody></table></div>", paste0("<p class=\"key\">", as_html(said$key), "</p>")
  )
}

# The cautions come before the figure, so that they are seen without scrolling.
first_screen <- function(page) {
  view <- page$view
  warned <- cautions(view)
  changed <- change_points(view, brief = TRUE)
  c(
    "<header id=\"answer\">",
    paste0("<h1>", as_html(page$title), "</h1>"),
    paste0("<p class=\"scope\">", as_html(scope_line(view)), "</p>"),
    html_sentences(page$answer, view$styles), html_answer_table(page$answer),
    if (nrow(changed) > 0) c("<h2>What changed</h2>", html_points(changed, "findings")),
    if (nrow(warned) > 0) c("<h2>Cautions</h2>", html_points(warned, "cautions")),
    unlist(map(in_section(page$figures, "answer"), html_figure)),
    "<h2>The machine</h2>", paste0("<p class=\"machine\">", as_html(machine_line(view)), "</p>"),
    "</header>"
  )
}
