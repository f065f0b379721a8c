"""The cues, a file each. A scorer returns named evidence; `make calibrate` finds what each name is worth."""
