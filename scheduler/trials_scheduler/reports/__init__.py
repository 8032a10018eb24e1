"""A run for people to read: as HTML, Markdown and JUnit, and the comparison behind them."""
