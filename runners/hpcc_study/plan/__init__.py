"""Turn a study into launches in blocks, packed into jobs. This package does no I/O."""
