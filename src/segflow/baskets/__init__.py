"""Frequent itemsets and association rules, by Apriori."""
