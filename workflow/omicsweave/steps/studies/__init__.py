"""The report section of each published study."""
