"""Say in sentences how two sides differ."""
