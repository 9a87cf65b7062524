"""The live page, the read API and the probes."""
