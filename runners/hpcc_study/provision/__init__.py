"""Beside the stages: tools, programs and images, made before any job runs."""
