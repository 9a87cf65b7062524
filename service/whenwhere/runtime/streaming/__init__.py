"""The stages as a service over Kafka."""
