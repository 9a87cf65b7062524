"""The stages over Kafka and Redis, and the commands that look after them."""
