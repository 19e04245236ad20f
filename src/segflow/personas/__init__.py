"""Personas: k-means on mixed customer data, with a k that can be defended."""
