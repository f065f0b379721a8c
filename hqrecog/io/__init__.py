"""Files in and out. What users can get wrong in a file is checked here, once."""
