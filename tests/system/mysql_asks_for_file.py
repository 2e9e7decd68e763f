"""Usage: mysql_asks_for_file.py PATH

A server that answers the first query as if it were LOAD DATA LOCAL of PATH, which no real one does.
Prints its port on loopback, and then what its one client has sent in return."""

import socket
import struct
import sys

LONG_PASSWORD, LOCAL_FILES, PROTOCOL_41, SECURE_CONNECTION, PLUGIN_AUTH = 1, 1 << 7, 1 << 9, 1 << 15, 1 << 19
CAPABILITIES = LONG_PASSWORD | LOCAL_FILES | PROTOCOL_41 | SECURE_CONNECTION | PLUGIN_AUTH
UTF8MB4, AUTOCOMMIT, SALT = 45, 2, b"s" * 20

GREETING = (
    b"\x0a8.4.0\0"
    + struct.pack("<I8sxHBHHB10x13s", 1, SALT[:8], CAPABILITIES & 0xFFFF, UTF8MB4, AUTOCOMMIT, CAPABILITIES >> 16, 21, SALT[8:])
    + b"mysql_native_password\0"
)
OK = struct.pack("<3xHH", AUTOCOMMIT, 0)


def exchange(link, number, payload):
    """Sends a packet, and returns the client's next, which is empty if it has left."""
    link.write(struct.pack("<I", number << 24 | len(payload)) + payload)
    link.flush()
    return link.read(int.from_bytes(link.read(4)[:3], "little"))


with socket.create_server(("127.0.0.1", 0)) as server:
    print(server.getsockname()[1], flush=True)
    with server.accept()[0] as client, client.makefile("rwb") as link:
        exchange(link, 0, GREETING)
        if not exchange(link, 2, OK).startswith(b"\x03"):
            sys.exit("the client has sent no query")
        print(exchange(link, 1, b"\xfb" + sys.argv[1].encode()))
