"""A Faust agent that only counts, with Faust's default settings. Arguments: BROKER TOPIC MESSAGES."""

import sys
import uuid

import faust

broker, topic, messages = sys.argv[1], sys.argv[2], int(sys.argv[3])
app = faust.App(f"stock-{uuid.uuid4().hex}", broker=f"kafka://{broker}", web_enabled=False)


@app.agent(app.topic(topic))
async def count(check_ins):
    seen = 0
    async for _ in check_ins:
        seen += 1
        if seen == 1:
            print("first message", flush=True)
        if seen == messages:
            print("last message", flush=True)


faust.Worker(app, loglevel="warning", redirect_stdouts=False).execute_from_commandline()
