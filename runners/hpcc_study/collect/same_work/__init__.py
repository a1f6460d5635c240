"""Prove that each runtime did the same work as the baseline, from what their launches printed and wrote."""
