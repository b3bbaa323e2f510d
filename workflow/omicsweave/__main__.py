"""``python -m omicsweave``."""

from omicsweave.cli import main

raise SystemExit(main())
