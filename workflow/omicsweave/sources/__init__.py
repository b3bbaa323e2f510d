"""Public data services, and the cache of what they served."""
