\name{read_study}
\alias{read_study}
\title{Read a Results Folder}
\description{
Reads the tables and the manifest that \code{hpcc-study} wrote. Missing text is \code{""} and a missing number is \code{NA}.
The package includes the suite's tables of metrics and benchmarks; rows in the folder's own tables override them.
}
\usage{
read_study(dir, measurements = file.path(dir, "measurements.csv"), baseline = NULL,
           alpha = NULL, margin = NULL)
}
\arguments{
\item{dir}{The results folder.}
\item{measurements}{The table of measured values.}
\item{baseline}{The runtime to compare the others with. The default is the manifest's, or \code{"native"}.}
\item{alpha, margin}{The significance level and the equivalence margin, as fractions. The defaults are the
manifest's, or 0.05.}
}
\value{
A list:
\item{dir}{The results folder.}
\item{measurements, runs, plan, environment}{The folder's tables as tibbles. An absent table has no rows.}
\item{described}{The measurements that are reported but not compared, with their \code{job_id}.}
\item{metrics}{\code{metric}, \code{label}, \code{unit} and \code{better}, which is \code{"higher"}, \code{"lower"} or \code{""}.}
\item{benchmarks}{\code{benchmark}, \code{label}, \code{headline} (the metric that is pooled), \code{level} and \code{size_unit}.}
\item{manifest}{The manifest as nested lists, or an empty list.}
\item{settings}{\code{baseline}, \code{control}, \code{alpha}, \code{margin}, \code{precision}, \code{repetitions}, \code{max_repetitions}
and \code{max_df}.}
\item{runtimes}{The runtimes that were measured or planned: the baseline, then the others in the study's order.}
}
