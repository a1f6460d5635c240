\name{explain_study}
\alias{explain_study}
\alias{memory_overheads}
\title{Say Why a Runtime Is Slower}
\description{
\code{explain_study()} divides each runtime's extra time into parts, ranks the differences of a slower runtime by how
well they fit those, and reads the studies that have tested them. \code{memory_overheads()} compares peak memory.
}
\usage{
explain_study(study, analysis)
memory_overheads(study)
}
\arguments{
\item{study}{A study from \code{\link{read_study}()}.}
\item{analysis}{Its analysis from \code{\link{analyse}()}.}
}
\value{
\code{explain_study()} returns a list of the tibbles \code{outcomes}, \code{parts}, \code{causes} and \code{tests}.
\code{memory_overheads()} returns a tibble with a row for each benchmark and runtime.
}
