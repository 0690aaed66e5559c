"""A name server that gives 127.0.0.1 for every name, or behaves as the file FOLDER/state says.

Usage: names.py FOLDER ADDRESS. It listens on port 53 of that loopback address. The states:

  sound      it answers
  refusing   it answers REFUSED
  locked     it answers SERVFAIL
  silent     it never answers
  dripping   it sends the client to TCP, and answers there a byte a second
  cut        it sends the client to TCP, and closes in the middle of the answer
"""
import asyncio
import pathlib
import struct
import sys

folder, address = pathlib.Path(sys.argv[1]), sys.argv[2]
ANSWER, TRUNCATED, SERVFAIL, REFUSED = 0x8180, 0x0200, 2, 5
LOOPBACK_RECORD = b"\xc0\x0c" + struct.pack("!HHIH4B", 1, 1, 0, 4, 127, 0, 0, 1)


def state():
    return (folder / "state").read_text()


def reply(query, flags=0):
    question = query[12:query.index(0, 12) + 5]
    has_record = flags == 0 and question.endswith(b"\0\1\0\1")
    head = query[:2] + struct.pack("!5H", ANSWER | flags, 1, has_record, 0, 0)
    return head + question + (LOOPBACK_RECORD if has_record else b"")


class OverUdp(asyncio.DatagramProtocol):
    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, query, client):
        flags = {"sound": 0, "refusing": REFUSED, "locked": SERVFAIL, "dripping": TRUNCATED, "cut": TRUNCATED}
        if state() in flags:
            self.transport.sendto(reply(query, flags[state()]), client)


async def over_tcp(reader, writer):
    (length,) = struct.unpack("!H", await reader.readexactly(2))
    answer = reply(await reader.readexactly(length))
    answer = struct.pack("!H", len(answer)) + answer
    if state() == "cut":
        writer.write(answer[:20])
    else:
        for byte in answer:
            writer.write(bytes([byte]))
            await asyncio.sleep(1)
    writer.close()


async def main():
    await asyncio.get_running_loop().create_datagram_endpoint(OverUdp, local_addr=(address, 53))
    server = await asyncio.start_server(over_tcp, address, 53)
    print("ready", flush=True)
    await server.serve_forever()


asyncio.run(main())
