"""Questions put to the stored state, by `inspect` and the read API. Nothing here writes."""
