\name{memo}
\alias{baseline_values}
\alias{byline}
\alias{glossary_points}
\alias{label_of}
\alias{memo_points}
\alias{values_key}
\title{The Parts of the Memo}
\description{
The brief, the page and the summary share these texts: the authors, what each runtime is, what was run, and what
the study does not show.
}
\usage{
baseline_values(grid)
byline(view, more = "")
glossary_points(view, runtimes = view$study$runtimes)
label_of(view, runtimes)
memo_points(view)
values_key(view)
}
\arguments{
\item{grid}{The \code{table} of \code{\link{answer}()}.}
\item{view}{The value of \code{\link{study_view}()}.}
\item{more}{Text to follow the authors and the date.}
\item{runtimes}{Names of runtimes.}
}
\value{
The \code{_points} functions return a tibble of \code{lead} and \code{text}, and the others a character vector.
}
\keyword{internal}
