"""Measurements of hqrecog beside its peers: `make bench`."""
