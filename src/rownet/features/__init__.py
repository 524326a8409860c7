"""Decide each column's role once, freeze it, and encode tables and targets to arrays."""
