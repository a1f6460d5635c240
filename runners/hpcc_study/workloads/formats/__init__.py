"""Readers for the outputs of programs that ran elsewhere."""
