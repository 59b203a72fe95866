"""A child that speaks the protocol of docs/child-protocol.md."""
import socket
import struct

import msgpack

stream = socket.socket(fileno=3).makefile("rwb")


def send(**message):
    body = msgpack.packb(message)
    stream.write(struct.pack(">I", len(body)) + body)
    stream.flush()


def receive():
    header = stream.read(4)
    return msgpack.unpackb(stream.read(*struct.unpack(">I", header))) if header else None


for call in iter(receive, None):
    print("a stray print", flush=True)
    if call["method"] == "greet":
        send(type="call", id=1, method="lookUp", params=call["params"])
        answer = receive()
        if answer["type"] == "error":
            send(type="error", id=call["id"], kind="KeyError", message=f"{answer['kind']}: {answer['message']}")
        else:
            send(type="result", id=call["id"], result=f"Hello, {answer['result']}")
    elif call["method"] == "wait":
        send(type="notify", method="waiting")
        cancel = receive()
        send(type="result", id=cancel["id"], result=f"{cancel['type']}: {cancel['reason']}")
