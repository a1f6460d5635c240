"""The values that pass between the stages, and the records that a results folder stores."""
