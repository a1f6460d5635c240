\name{imprecise_cells}
\alias{imprecise_cells}
\title{Find the Cells That Need More Blocks}
\description{
Lists the cells in which some runtime's interval on the headline metric is wider than the study's \code{precision}.
}
\usage{
imprecise_cells(study)
}
\arguments{
\item{study}{A study from \code{\link{read_study}()} whose manifest sets \code{precision}.}
}
\value{
A tibble with the cell's columns, the total number of \code{blocks} to have next, and \code{capped}, which is true if the
cell has already reached \code{max_repetitions}.
}
