"""Profile and name the personas."""
