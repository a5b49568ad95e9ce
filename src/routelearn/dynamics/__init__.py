"""The model, its rules and starts, and the day."""
