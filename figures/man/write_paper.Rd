\name{write_paper}
\alias{write_paper}
\alias{paper_figure}
\alias{methods_text}
\alias{save_methods}
\title{Figures, Tables and Methods for a Paper}
\description{
\code{write_paper()} does what the command \command{hpcc-study paper} does. \code{paper_figure()} saves one figure,
whose \code{plot} you may have changed. It lays the plot out again for the width: titles wrap, labels are thinned
or turned, and panels that do not fit go below each other.
}
\usage{
write_paper(view, dir, names = NULL, columns = 1, grey = FALSE, width = NULL)
paper_figure(figure, dir, columns = 1, grey = FALSE, width = NULL)
methods_text(view)
save_methods(view, dir)
}
\arguments{
\item{view}{The value of \code{\link{study_view}()}.}
\item{dir}{The folder to write in.}
\item{names}{The figures and tables to write. By default, all.}
\item{figure}{An element of \code{\link{study_figures}()} or \code{\link{history_figures}()}.}
\item{columns}{1 or 2 columns of a paper that has two.}
\item{grey}{Whether to draw in shades of grey.}
\item{width}{A width in inches, in place of \code{columns}.}
}
\value{
\code{methods_text()} returns one paragraph. The others return the paths that they wrote, invisibly.
}
