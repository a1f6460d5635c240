\name{run_script}
\alias{run_script}
\alias{stop_input}
\title{Run a Script on the Study That Its Command Line Names}
\description{
Reads the study and calls \code{action}. Bad input ends R with exit status 2, and a failure to write ends it with
status 3. The message is then the last line on standard error. This function is not for interactive sessions.
}
\usage{
run_script(action, needs_out = FALSE, args = commandArgs(TRUE))
stop_input(...)
}
\arguments{
\item{\dots}{The parts of a message about bad input, which \code{stop_input()} raises.}
\item{action}{A function that takes the study, and then each argument after the fifth.}
\item{needs_out}{Whether a sixth argument is required.}
\item{args}{\code{DIR MEASUREMENTS BASELINE ALPHA MARGIN}, and any further arguments. For the second to the
fifth, \code{"-"} selects the default of \code{\link{read_study}()}.}
}
\value{
The value of \code{action}, invisibly.
}
\keyword{internal}
