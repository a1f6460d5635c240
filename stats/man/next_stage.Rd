\name{next_stage}
\alias{next_stage}
\title{Plan the Next Stage of a Study}
\description{
Chooses the rounds and the further blocks of each cell, so that as many pooled verdicts as possible are settled.
If the study sets \code{precision}, the blocks go to the cells in which some headline interval is wider than that.
}
\usage{
next_stage(study, costs, left = Inf, spent = 0, looks = 0, stage_cost = 0)
}
\arguments{
\item{study}{A study from \code{\link{read_study}()} that has a budget or \code{precision}.}
\item{costs}{A row for each cell: its name (\code{cell}), \code{benchmark}, \code{nodes}, \code{ppn}, \code{threads} and
\code{size}; the seconds to start and end a block (\code{start_s}) and for one of its rounds (\code{round_s}); its
\code{rounds} so far and whether they are \code{fixed}; and the \code{weight} of one of its seconds in the budget.
\code{sustained_s}, if given, is what sustained runs add to a block.}
\item{left, spent}{Amounts of the budget.}
\item{looks}{How many stages of this budget have been planned.}
\item{stage_cost}{What it costs to start a stage's jobs.}
}
\value{
A list. \code{cells} gives the further \code{blocks}, their \code{rounds} and their seconds (\code{block_s}).
A cell that looks slower than the margin gets blocks until it is settled, and those of a \code{followed} one run sustained too.
\code{verdicts} says which pooled results are \code{open}. At the first look it gives their \code{chance} of a verdict,
and \code{further_cost} is what the rest of the study is likely to cost. \code{is_last} says that no stage may follow.
\code{to_settle} is the further cost that gives each open verdict an 80\% chance.
With \code{precision} there are no \code{verdicts}. \code{imprecise} then names the cells that are too wide and may have
more blocks, and \code{capped} those that have reached \code{max_repetitions}.
}
