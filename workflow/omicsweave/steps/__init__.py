"""What each rule does: the only code that knows both files and methods."""
