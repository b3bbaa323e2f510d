"""Published studies: their figures, and the same measures taken of our runs."""
