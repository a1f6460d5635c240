\name{answer}
\alias{answer}
\alias{headline}
\alias{machine_line}
\alias{report_title}
\alias{write_answer}
\alias{write_brief}
\title{The Answer: a Table and a Sentence for Each Runtime}
\description{
The terminal, the brief, the page and the summary all show this answer.
\code{write_brief()} draws it as a memo of one A4 page.
}
\usage{
answer(view)
headline(view)
machine_line(view)
report_title(view)
write_answer(answer, file)
write_brief(view, file, said = answer(view))
}
\arguments{
\item{view}{The value of \code{\link{study_view}()}.}
\item{answer, said}{The value of \code{answer()}.}
\item{file}{The file to write: JSON for \code{write_answer()}, and PDF for \code{write_brief()}.}
}
\value{
\code{answer()} returns a list:
\item{lead}{Why nothing could be compared, or \code{""}.}
\item{sentences}{A tibble with a row for each runtime. Its \code{text} joins \code{opening}, \code{runtime} and
\code{rest}.}
\item{table}{A tibble of text with a row for each runtime and benchmark: \code{runtime}, \code{benchmark},
\code{label}, \code{overhead}, \code{verdict}, \code{value}, \code{baseline_value}, and \code{mark}, which is
\code{"*"} if it is confounded.}
\item{advice}{Which runtime to choose for which kind of job, as far as the verdicts say.}
\item{key}{The text that explains the table.}
\item{notes}{A sentence or two on each thing that was not proved.}

\code{headline()} returns the lead and the sentences as one string, and \code{machine_line()} and
\code{report_title()} return one string each. The functions that write return the file's path.
}
