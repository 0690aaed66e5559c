"""Stands between a client and a server on this machine, and behaves as the file FOLDER/state says.

Usage: link.py FOLDER LISTEN UPSTREAM. Each address is a loopback port or the path of a socket. The states:

  sound      everything is passed on
  silent     connections are accepted, and nothing is ever said
  dripping   the server's bytes are passed on five a second
  cut        the link is closed in the middle of the server's answers: after as many bytes as FOLDER/cut-after says
  far        everything from the server is 0.1 s late

Each connection adds a line to FOLDER/connections.
"""
import asyncio
import pathlib
import sys

folder, listen, upstream = pathlib.Path(sys.argv[1]), sys.argv[2], sys.argv[3]


async def pass_on(source, target):
    while data := await source.read(1 << 20):
        target.write(data)
        await target.drain()


async def drip(source, target):
    while data := await source.read(1):
        target.write(data)
        await target.drain()
        await asyncio.sleep(0.2)


async def cut(source, target):
    left = int((folder / "cut-after").read_text())
    while left > 0 and (data := await source.read(left)):
        target.write(data)
        left -= len(data)
    await target.drain()


async def delay(source, target):
    while data := await source.read(1 << 20):
        await asyncio.sleep(0.1)
        target.write(data)


async def handle(reader, writer):
    state = (folder / "state").read_text()
    with open(folder / "connections", "a") as connections:
        print(state, file=connections)
    if state == "silent":
        await reader.read()
        return writer.close()
    if upstream.isdigit():
        up_reader, up_writer = await asyncio.open_connection("127.0.0.1", int(upstream))
    else:
        up_reader, up_writer = await asyncio.open_unix_connection(upstream)
    answer = {"sound": pass_on, "dripping": drip, "cut": cut, "far": delay}[state]
    pumps = [asyncio.create_task(pass_on(reader, up_writer)), asyncio.create_task(answer(up_reader, writer))]
    await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
    for pump in pumps:
        pump.cancel()
    writer.close()
    up_writer.close()


async def main():
    if listen.isdigit():
        server = await asyncio.start_server(handle, "127.0.0.1", int(listen))
    else:
        server = await asyncio.start_unix_server(handle, listen)
        pathlib.Path(listen).chmod(0o777)
    print("ready", flush=True)
    await server.serve_forever()


asyncio.run(main())
