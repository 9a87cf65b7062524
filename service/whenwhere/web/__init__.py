"""What each worker serves over HTTP: probes, metrics, the read API and the live page."""
