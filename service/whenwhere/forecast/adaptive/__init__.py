"""The default model: a time distribution, place probabilities and likely companions."""
