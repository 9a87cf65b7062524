"""Speed and memory on a real Kafka and Redis, beside other tools: `python -m benchmarks`."""
