"""Allocate coupons to receipts under a budget, as an integer program."""
