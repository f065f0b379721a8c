"""Objects in a whole scene."""
