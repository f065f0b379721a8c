"""A model, its galleries, and how an image is framed for one."""
