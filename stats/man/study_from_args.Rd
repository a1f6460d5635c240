\name{study_from_args}
\alias{study_from_args}
\title{Read a Script's Arguments}
\description{
Reads the study that a script's command line names.
}
\usage{
study_from_args(args)
}
\arguments{
\item{args}{DIR MEASUREMENTS BASELINE ALPHA MARGIN, and any further arguments.}
}
\value{
A study.
}
\keyword{internal}
