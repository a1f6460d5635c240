\name{findings}
\alias{scope_line}
\alias{cautions}
\alias{findings}
\alias{isolation_findings}
\alias{explanation_points}
\alias{change_points}
\alias{write_explanation}
\alias{plan_warnings}
\alias{study_name}
\title{Cautions and Detailed Findings}
\description{
These functions put the analysis into plain text. They repeat its verdicts and add no judgement of their own.
}
\usage{
scope_line(view)
cautions(view)
findings(view)
isolation_findings(view)
explanation_points(view)
change_points(view, brief = FALSE)
write_explanation(view, file)
plan_warnings(view)
study_name(study)
}
\arguments{
\item{view}{The value of \code{\link{study_view}()}.}
\item{brief}{Whether to leave out the control and the baseline.}
\item{file}{Where to write the explanation of each runtime, as JSON.}
\item{study}{The value of \code{hpccstats::read_study()}.}
}
\value{
\code{findings()} returns a tibble of \code{runtime} and \code{text}. \code{cautions()}, \code{isolation_findings()}, \code{change_points()} and
\code{explanation_points()} return a tibble of \code{lead} and \code{text}. The others return a character vector.
}
