"""What the commands and Python users both call, a module a job. `hqrecog` exports the documented names."""
