\name{history_figures}
\alias{history_figures}
\alias{history_points}
\alias{history_table}
\title{Show Overheads Over Time}
\description{
The figures, sentences and table of the history's page.
}
\usage{
history_figures(history)
history_points(history)
history_table(history)
}
\arguments{
\item{history}{The value of \code{hpccstats::read_history()}.}
}
\value{
Lists like those of \code{\link{study_figures}()}. \code{history_points()} returns a tibble of \code{lead} and \code{text}.
}
