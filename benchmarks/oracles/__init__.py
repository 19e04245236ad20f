"""Answers to check segflow against, worked out from the definitions with none of its code."""
