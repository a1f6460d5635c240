"""The commands: argument syntax and terminal output."""
