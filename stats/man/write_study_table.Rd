\name{write_study_table}
\alias{write_study_table}
\alias{write_whole_file}
\title{Write a File Completely or Not at All}
\description{
Both functions create the folder if necessary. \code{write_study_table()} writes CSV in the results folder's format:
text that starts with \code{=}, \code{+}, \code{-} or \code{@} gets an apostrophe before it, so that a spreadsheet does
not run it as a formula. \code{\link{read_study}()} removes that apostrophe.
}
\usage{
write_study_table(table, file)
write_whole_file(content, file)
}
\arguments{
\item{table}{A data frame.}
\item{content}{Lines of text, or raw bytes.}
\item{file}{The path to write.}
}
\value{
The path, invisibly.
}
