\name{words}
\alias{as_html}
\alias{as_markdown}
\alias{file_stems}
\alias{in_a_row}
\alias{join_words}
\alias{show_count}
\alias{show_fraction}
\title{Text Helpers for Report Pages}
\description{
These functions escape, join and format text in the same way as the figures and tables do.
}
\usage{
as_html(text)
as_markdown(text)
file_stems(names)
in_a_row(words, most = 8)
join_words(..., sep = ", ")
show_count(x)
show_fraction(x)
}
\arguments{
\item{text}{Text to escape and put on one line.}
\item{names}{Names to turn into distinct, portable file names.}
\item{words, most}{Words to list as "a, b and c", and how many of them to name.}
\item{\dots, sep}{Vectors to join element by element, leaving out empty parts, and their separator.}
\item{x}{Whole numbers to show with commas, or fractions to show as percentages.}
}
\value{
A character vector.
}
\keyword{internal}
