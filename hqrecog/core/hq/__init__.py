"""The first paper: penalties, the reweighting loop, the eigenspace and the chain of stages."""
