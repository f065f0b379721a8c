"""Arrays in, frozen results out. Nothing here reads a file or prints."""
