"""Training: what each of a label's images is, and what its photos teach."""
