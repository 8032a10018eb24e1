"""Everything that knows how Hermes, and each release of it, behaves."""
