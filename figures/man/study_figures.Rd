\name{study_figures}
\alias{study_figures}
\alias{study_tables}
\title{List All Figures or Tables of the Report}
\description{
A figure or table that would be empty is left out.
}
\usage{
study_figures(view)
study_tables(view)
}
\arguments{
\item{view}{The value of \code{\link{study_view}()}.}
}
\value{
A list with one element for each figure or table. Each has a \code{name}, a \code{section} and a \code{caption}.
A figure also has its \code{plot}, its \code{width} and \code{height} in inches, and \code{alt} text.
A table also has two tibbles: \code{shown} holds rounded text, and \code{data} holds the values.
}
