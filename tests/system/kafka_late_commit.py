"""Usage: kafka_late_commit.py PORT_FILE STEP

Prints a port, and forwards Kafka's requests on loopback to the one in PORT_FILE, plus STEP. After
SIGHUP it holds back one commit and cuts its client off. It delivers that commit between two batches
of a later transaction, and then prints "delivered"."""

import asyncio
import signal
import sys
from pathlib import Path

PRODUCE = 0
END_TXN = 26

is_armed = asyncio.Event()
producing = asyncio.Lock()
held = []
batches = []  # of the open transaction


async def read_frame(reader):
    size = await reader.readexactly(4)
    return size + await reader.readexactly(int.from_bytes(size, "big"))


async def ask(broker, request):
    reader, writer = broker
    writer.write(request)
    return await read_frame(reader)


async def produce(broker, request):
    async with producing:
        batches.append(request)
        if held and len(batches) > 1:
            await ask(*held.pop())
            await asyncio.sleep(0.5)  # for the broker to write its markers
            print("delivered", flush=True)
        return await ask(broker, request)


async def serve(from_client, client):
    try:
        broker = await asyncio.open_connection("127.0.0.1", int(Path(sys.argv[1]).read_text()) + int(sys.argv[2]))
        while True:
            request = await read_frame(from_client)
            kind = int.from_bytes(request[4:6], "big")
            if kind == END_TXN:
                batches.clear()
            if kind == END_TXN and is_armed.is_set():
                is_armed.clear()
                held.append((broker, request))
                break
            client.write(await (produce if kind == PRODUCE else ask)(broker, request))
    except (OSError, asyncio.IncompleteReadError):
        pass
    client.close()


async def main():
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, is_armed.set)
    listener = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(listener.sockets[0].getsockname()[1], flush=True)
    await listener.serve_forever()


asyncio.run(main())
