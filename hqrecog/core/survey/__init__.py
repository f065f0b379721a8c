"""From the frames of a drive to one row for each thing passed."""
