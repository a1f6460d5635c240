\name{analyse}
\alias{analyse}
\alias{write_analysis}
\title{Compare Each Runtime with the Baseline}
\description{
\code{analyse()} estimates overheads and gives verdicts, in each cell and pooled over the cells of each benchmark.
\code{write_analysis()} writes \file{comparisons.csv} and \file{summary.csv}.
}
\usage{
analyse(study)
write_analysis(analysis, dir)
}
\arguments{
\item{study}{A study from \code{\link{read_study}()}.}
\item{analysis}{The value of \code{analyse()}.}
\item{dir}{The folder to write in.}
}
\value{
A list of tibbles in the study's order. Where a value is missing, \code{note} gives the reason.
\item{comparisons}{One row for each cell, metric and runtime other than the baseline.
\code{n} counts the blocks that have both sides, or the runtime's launches if there are no blocks.
\code{baseline_mean} and \code{runtime_mean} are arithmetic means in \code{unit}.
\code{overhead_pct} is the extra time for the same work, and \code{ci_low_pct} and \code{ci_high_pct} are its 95\% interval.
\code{p_worse} is the one-sided test on log ratios, and \code{p_worse_welch} is Welch's on raw values.
\code{p_adjusted} is two-sided with Holm's correction, and is significant below \code{alpha / 2}.
\code{p_equivalent} comes from two one-sided tests, and \code{p_noninferior} is the upper one.
\code{verdict} is slower, faster, equivalent or inconclusive.
\code{confounders} lists recorded differences, with the runtime's value first.
\code{blocks_needed} estimates the further blocks that an inconclusive result needs.
\code{paired} says whether blocks were paired, and \code{headline} marks the metric that is pooled.
\code{bound_pct} bounds the total time from above, and \code{doubt} says why a result within the margin is not equivalent.
\file{docs/method.md} describes these and the columns that follow them.}
\item{summary}{One row for each benchmark and runtime, with similar columns. Here \code{n} counts the blocks of all pooled
\code{cells}, the means are geometric, and \code{blocks_needed} is per cell. \code{cells_slower} and \code{cells_faster} count the
verdicts of single cells on the headline metric. \code{control} marks the control, and \code{alpha} and \code{margin} are the
settings that were used.}
\item{first_rounds}{As \code{summary}, for the run time of the first rounds.}
\item{pairs}{One row for each block, metric and runtime, with both launches, their values and the log ratio \code{d}.}
\item{varied}{One row for each benchmark that a study varies, with a column for each setting.}
\item{diagnostics}{One row for each benchmark and runtime. \code{drift_rho} and \code{drift_p} test \code{d} against run order, and
\code{baseline_drift_rho} and \code{baseline_drift_p} test the baseline's own values. \code{normality_p} tests for normality.
\code{rank_p} and \code{t_p} are two-sided and uncorrected.}
\item{totals}{One row for each runtime: the ratio of total run times, over the cells that can be compared.}
}
\examples{
dir <- tempfile()
write_study_table(file = file.path(dir, "measurements.csv"), data.frame(
  runtime = rep(c("native", "box"), each = 3), block = 1:3, benchmark = "hpl",
  metric = "HPL_Tflops", value = c(2.01, 1.98, 2.03, 1.62, 1.57, 1.60)
))
study <- read_study(dir)
analyse(study)$summary
}
