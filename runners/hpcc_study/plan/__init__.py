"""Stage 1: cells x runtimes x blocks, checked against the site. Pure: no I/O."""
