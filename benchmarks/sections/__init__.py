"""One module for each section, whose `measure(bench)` yields tables."""
