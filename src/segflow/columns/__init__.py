"""What a column is: its ``kinds``, its ``names``, its ``text`` levels, and ``parsing`` as numbers or dates."""
