"""The reply library as supervisors manage it: what is mined, with their decisions on top."""
