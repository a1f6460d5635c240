"""Executors run launches: they write the jobs, submit them, watch them and cancel them."""
