"""The ways in which a job reaches its nodes."""
