\name{report_figure}
\alias{report_figure}
\alias{report_table}
\title{Redo One Figure or Table of the Report}
\description{
Neither function writes a file. An unknown name gives an error that lists the names that this study has.
}
\usage{
report_figure(view, name)
report_table(view, name, rounded = FALSE)
}
\arguments{
\item{view}{The value of \code{\link{study_view}()}.}
\item{name}{The name of the file in \file{figures} or \file{report/tables}, without its extension.}
\item{rounded}{Whether to return the text that the page shows, in place of the values of the CSV file.}
}
\value{
\code{report_figure()} returns a ggplot, and \code{report_table()} returns a tibble.
}
\examples{
library(hpccstats)
dir <- tempfile()
write_study_table(file = file.path(dir, "measurements.csv"), data.frame(
  runtime = rep(c("native", "box"), each = 3), block = 1:3, benchmark = "hpl",
  metric = "HPL_Tflops", value = c(2.01, 1.98, 2.03, 1.62, 1.57, 1.60)
))
study <- read_study(dir)
view <- study_view(study, analyse(study))
report_table(view, "pooled", rounded = TRUE)
overview <- report_figure(view, "overview")
}
