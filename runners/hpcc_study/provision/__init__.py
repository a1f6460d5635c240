"""Build and cache the programs, images and tools that a study needs, before any job runs."""
