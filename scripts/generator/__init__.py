"""Everything that is derived from the public C headers. `header` reads them, and each other module writes."""
