"""Running one command confined and measured: the pool, isolations, limiters and supervisor."""
