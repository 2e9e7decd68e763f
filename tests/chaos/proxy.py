"""Usage: proxy.py PORT_FILE [STEP]

Prints a port, and forwards it on loopback to the one in PORT_FILE, plus STEP. A signal concerns the
connections that are open:
    USR1    cuts them
    USR2    loses the server's answers for a moment, and then cuts them
    HUP     holds the client's requests, cuts the client off, and only later delivers them"""

import asyncio
import signal
import sys
from pathlib import Path

MOMENT = 0.4
LATE = 1.5

links = set()


class Link:
    def __init__(self, client, server):
        self.client, self.server = client, server
        self.loses_answers = False
        self.held = None

    def to_client(self, data):
        if not self.loses_answers and not self.client.is_closing():
            self.client.write(data)

    def to_server(self, data):
        if self.held is None:
            self.server.write(data)
        else:
            self.held += data

    async def cut(self):
        self.client.transport.abort()
        self.server.transport.abort()

    async def lose_answers(self):
        self.loses_answers = True
        await asyncio.sleep(MOMENT)
        await self.cut()

    async def deliver_late(self):
        self.held = self.held or b""
        await asyncio.sleep(MOMENT)
        self.client.transport.abort()
        await asyncio.sleep(LATE)
        self.server.write(self.held)
        await asyncio.sleep(MOMENT)
        await self.cut()


async def pour(reader, send):
    try:
        while data := await reader.read(1 << 16):
            send(data)
    except OSError:
        pass


async def serve(from_client, client):
    port = int(Path(sys.argv[1]).read_text()) + sum(map(int, sys.argv[2:]))
    try:
        from_server, server = await asyncio.open_connection("127.0.0.1", port)
    except OSError:
        client.close()
        return
    link = Link(client, server)
    links.add(link)
    pours = [asyncio.create_task(pour(*p)) for p in ((from_client, link.to_server), (from_server, link.to_client))]
    await asyncio.wait(pours, return_when=asyncio.FIRST_COMPLETED)
    links.remove(link)
    client.close()
    if link.held is None:
        server.close()
    await asyncio.wait(pours)


async def main():
    def on_all(fault):
        asyncio.gather(*map(fault, links))

    faults = {signal.SIGUSR1: Link.cut, signal.SIGUSR2: Link.lose_answers, signal.SIGHUP: Link.deliver_late}
    for number, fault in faults.items():
        asyncio.get_running_loop().add_signal_handler(number, on_all, fault)
    listener = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(listener.sockets[0].getsockname()[1], flush=True)
    await listener.serve_forever()


asyncio.run(main())
