"""Learning the weights file from a population's check-ins."""
