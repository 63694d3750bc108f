"""Running cuecard's servers and workers on one machine, without Docker."""
