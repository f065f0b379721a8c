"""Robust recognition of real photos from clean drawings."""
