\name{study_view}
\alias{study_view}
\title{Prepare a Study for Figures and Tables}
\description{
Adds labels to a study and its analysis, and converts the values to the units that the report shows.
}
\usage{
study_view(study, analysis, isolation = TRUE, labels = NULL)
}
\arguments{
\item{study}{The value of \code{hpccstats::read_study()}.}
\item{analysis}{The value of \code{hpccstats::analyse()}.}
\item{isolation}{Whether to compare each runtime that isolates a setting with the one it extends. The figures and
tables need that, and \code{\link{answer}()} does not.}
\item{labels}{Names for runtimes in figures and tables, such as \code{c(native = "Bare metal")}. They come before
the study's own.}
}
\value{
A list that the other functions of this package take. It includes the tibbles \code{launches}, \code{comparisons},
\code{summary} and \code{cells}, and each runtime's colour and shape in \code{styles}.
}
