"""Run launches on this machine, with no scheduler."""
