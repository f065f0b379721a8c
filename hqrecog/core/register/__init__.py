"""Where the object lies in a photo, and which training images it may show."""
