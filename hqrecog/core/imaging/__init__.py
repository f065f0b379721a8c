"""Resampling, poses, edge fields, correlation and lighting."""
