"""Which object it is: the scorers, the decision and its calibration."""
