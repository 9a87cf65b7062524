"""Learns the population's weights from how forecasts turned out."""
