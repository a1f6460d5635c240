\name{start_up_costs}
\alias{start_up_costs}
\alias{start_metrics}
\alias{start_up_share}
\title{What Each Runtime Adds to a Cold and a Warm Start}
\description{
Pairs each start with the baseline's in the same block. \code{start_metrics} names the two metrics, and
\code{start_up_share} is the share of a job below which start-up is negligible.
}
\usage{
start_up_costs(study)
start_metrics
start_up_share
}
\arguments{
\item{study}{From \code{\link{read_study}}.}
}
\value{
A row for each cell, metric and runtime. \code{extra_s} is the mean of the extra seconds, and \code{extra_high_s} its
one-sided 95\% bound. \code{job_s} is the job length of which that bound is \code{start_up_share}. With one block there
is no bound, and \code{job_s} comes from the mean.
}
