"""Per family, ``run(job)``: from prepared blocks to the family's tables."""
