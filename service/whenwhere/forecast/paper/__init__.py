"""The model of "When and Where: Predicting Human Movements Based on Social Spatial-Temporal Events"."""
