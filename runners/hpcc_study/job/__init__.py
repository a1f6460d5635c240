"""The process that runs a job on its first node. It needs only the standard library."""
