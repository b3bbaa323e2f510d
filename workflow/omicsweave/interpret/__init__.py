"""What a result means: enrichment, survival, markers and agreement."""
