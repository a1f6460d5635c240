# Lays out the page's first screen, which has the same parts as brief.pdf. All users' text is escaped.

html_sentences <- function(said, styles) {
  sentences <- left_join(said$sentences, styles[c("runtime", "colour")], by = "runtime")
  c(
    "<div class=\"sentences\">",
    if (nzchar(said$lead)) paste0("<p class=\"lead\">", as_html(said$lead), "</p>"),
    if (nzchar(said$advice)) {
      paste0("<p class=\"advice\"><strong>What to choose.</strong> ", as_html(said$advice), "</p>")
    },
    paste0(
      "<p class=\"sentence\" style=\"border-color: ", sentences$colour, "\">", sentences$opening, "<strong>",
      as_html(sentences$label), "</strong> ", as_html(sentences$rest), "</p>",
      recycle0 = TRUE
    ),
    "</div>"
  )
}

# In rem, as the table's headings are set.
widest_word <- function(labels) map_dbl(str_split(labels, " "), \(words) 1 + 0.6 * max(nchar(words)))

html_answer_table <- function(said, view) {
  table <- said$table
  if (nrow(table) == 0) {
    return(NULL)
  }
  entries <- paste0(
    "<td class=\"verdict ", table$verdict, "\" data-benchmark=\"", as_html(table$label), "\"><b>",
    table$overhead, "</b> ", table$verdict, table$mark, " <small>", as_html(table$value), "</small></td>"
  )
  labels <- as_html(unique(table$label))
  values <- as_html(baseline_values(table))
  baseline <- paste0("<td data-benchmark=\"", labels, "\"><small>", values, "</small></td>")
  rows <- map_chr(split(entries, fct_inorder(table$runtime)), paste, collapse = "")
  rows <- c(set_names(paste(baseline, collapse = ""), view$settings$baseline), rows)
  c(
    sprintf("<div style=\"--needs: %.0f\">", 11 + sum(pmax(6.5, widest_word(unique(table$label))))),
    "<div class=\"scroll grid\" tabindex=\"0\">",
    "<table id=\"table-answer\" aria-label=\"Overheads and verdicts\">",
    "<thead><tr><td></td>", paste0("<th scope=\"col\">", labels, "</th>"),
    "</tr></thead><tbody>",
    paste0("<tr><th scope=\"row\">", as_html(label_of(view, names(rows))), "</th>", rows, "</tr>"),
    "</tbody></table></div>",
    paste0("<p class=\"key\">", as_html(paste(said$key, values_key(view))), "</p></div>")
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
    paste0("<p class=\"scope\">", as_html(byline(view, scope_line(view))), "</p>"),
    html_sentences(page$answer, view$styles),
    "<div class=\"abreast\">", html_answer_table(page$answer, view), "<div>",
    if (nrow(changed) > 0) c("<h2>What changed</h2>", html_points(changed, "findings")),
    if (nrow(warned) > 0) c("<h2>Cautions</h2>", html_points(warned, "cautions")),
    "</div></div>",
    unlist(map(in_section(page$figures, "answer"), html_figure)),
    "<h2>The study</h2>", html_points(glossary_points(view), "memo"), html_points(memo_points(view), "memo"),
    "</header>"
  )
}
