"""The results folder, which is the only state. No other package knows its layout."""
