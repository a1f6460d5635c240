\name{compare_studies}
\alias{compare_studies}
\alias{write_changes}
\alias{read_history}
\title{Find What Has Changed Between Studies}
\description{
Tests the change in each runtime's overhead, allowing for its usual swing between days.
}
\usage{
compare_studies(new, old, metrics = NULL, swing = NULL, differences = NULL)
write_changes(study, request_file, dir)
read_history(study, request_file)
}
\arguments{
\item{new, old, study}{Studies from \code{\link{read_study}()}, with one baseline. \code{study} is the latest.}
\item{metrics}{What counts for a gate: \code{"all"}, \code{"headline"}, or names.}
\item{swing}{The standard deviation of a runtime's own speed between days, as a fraction. The default is 0.015.}
\item{differences}{What differs between the set-ups: \code{study}, \code{runtime}, \code{benchmark}, \code{text} and \code{weight}.}
\item{request_file}{A JSON object with the three arguments above, and \code{studies}: the \code{dir}, \code{measurements},
\code{label} and \code{date} of the earlier study, or of all studies in order.}
\item{dir}{Where to write the tables.}
}
\value{
\code{compare_studies()} and \code{write_changes()} return a list with the tables \code{changes}, \code{cell_changes} and
\code{unmatched_cells}. \code{read_history()} returns one with \code{points}, \code{changes}, \code{swings} and \code{studies}.
}
