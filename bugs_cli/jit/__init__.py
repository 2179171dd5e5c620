"""Traced arithmetic, derivatives and native code; knows nothing of BUGS."""
