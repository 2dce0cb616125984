"""Finds the forms of each op that a real reader gets right. scripts/sweep-targets runs it."""
