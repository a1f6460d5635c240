"""What the smaller commands do, each in a file of its name."""
