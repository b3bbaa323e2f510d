"""The array arithmetic that methods share."""
