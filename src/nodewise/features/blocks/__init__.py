"""One converter per role. Each freezes its statistics at fit and encodes rows one by one."""
