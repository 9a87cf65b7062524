"""The three stages, which know nothing of Kafka, Redis or the clock: intake, detection, prediction."""
