"""Study, site and runtime files, read and checked."""
