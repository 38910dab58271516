"""Submissions, the ranking and the site."""
