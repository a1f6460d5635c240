"""The ways in which a job ends early."""


class JobError(Exception):
    """The job cannot go on. Its message goes to the job's log."""


class Stopped(BaseException):
    """A signal has told the job to end."""


class OutOfTime(BaseException):
    """The job has used its part of the budget."""
