"""One module per family. Each ``@case`` function yields rows of the performance table."""
