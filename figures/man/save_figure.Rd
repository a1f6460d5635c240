\name{save_figure}
\alias{save_figure}
\alias{save_table}
\alias{html_table}
\alias{latex_table}
\alias{markdown_table}
\title{Save or Format a Figure or Table}
\description{
A figure is saved as PNG and PDF, and a table as CSV and LaTeX. Every format escapes the table's text.
}
\usage{
save_figure(figure, dir)
save_table(table, dir)
html_table(table, folder = "tables/")
latex_table(table, width = column_points[1])
markdown_table(table)
}
\arguments{
\item{folder}{Where the page says that the table's CSV file is.}
\item{figure}{An element of \code{\link{study_figures}()}.}
\item{table}{An element of \code{\link{study_tables}()}.}
\item{width}{The most points that the \code{tabular} may be wide. By default it fits one column of two.}
\item{dir}{The folder to write in.}
}
\value{
The \code{save_} functions return the two paths, invisibly. The others return text.
}
