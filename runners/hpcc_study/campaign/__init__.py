"""The stages strung together: what `plan`, `sweep` and `doctor` do."""
