"""Sample matching, normalising, batch correction, quality checks and recipes."""
