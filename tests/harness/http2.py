"""Enough of an HTTP/2 server for a relay, which sees each stream as an HTTP/1.0 connection.

Over TLS, libcurl sends requests together only in HTTP/2. Its own nghttp2 reads the headers.
"""

import asyncio
import ctypes
import struct
import sys
from pathlib import Path

DATA, HEADERS, RESET, SETTINGS, PING, WINDOW_UPDATE, CONTINUATION = 0, 1, 3, 4, 6, 8, 9
END_STREAM = ACK = 1
END_HEADERS = 4
INITIAL_WINDOW_SIZE = 4
FIRST_WINDOW, LARGEST_FRAME = 65535, 16384

nghttp2 = ctypes.CDLL(str(Path(sys.base_prefix, "lib", "libnghttp2.so")))


class Field(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("name", "value")),
        *((name, ctypes.c_size_t) for name in ("name_size", "value_size", "flags")),
    )


def inflated(inflater, block):
    final, emitted = 1, 2
    field, flags, fields = Field(), ctypes.c_int(), {}
    while not flags.value & final:
        into = ctypes.byref(field), ctypes.byref(flags)
        used = nghttp2.nghttp2_hd_inflate_hd2(
            inflater, *into, block, ctypes.c_size_t(len(block)), 1
        )
        assert used >= 0, block
        if flags.value & emitted:
            name = ctypes.string_at(field.name, field.name_size)
            fields[name] = ctypes.string_at(field.value, field.value_size)
        block = block[used:]
    nghttp2.nghttp2_hd_inflate_end_headers(inflater)
    return fields


def literal(text):
    size, prefix = len(text), []
    if size >= 127:
        size, prefix = size - 127, [127]
        while size >= 128:
            size, prefix = size >> 7, [*prefix, size & 127 | 128]
    return bytes([*prefix, size]) + text


class Stream:
    """A writer, whose first write has the whole head of a reply."""

    def __init__(self, connection, number):
        self.connection, self.number, self.window = connection, number, connection.first_window
        self.reader, self.block, self.fields = asyncio.StreamReader(), b"", {}
        self.body, self.unsent, self.is_closed, self.task = b"", None, False, None

    def is_whole(self):
        return self.fields and len(self.body) == int(self.fields.get(b"content-length", 0))

    def request(self):
        fields = self.fields | {b"host": self.fields[b":authority"]}
        lines = [b"%b %b HTTP/1.0" % (fields[b":method"], fields[b":path"])]
        lines += [b"%b: %b" % pair for pair in fields.items() if not pair[0].startswith(b":")]
        return b"\r\n".join([*lines, b"", self.body])

    def write(self, data):
        if self.unsent is None:
            head, _, data = data.partition(b"\r\n\r\n")
            status, *lines = head.split(b"\r\n")
            pairs = [(b":status", status.split()[1]), *(line.split(b": ", 1) for line in lines)]
            pairs = [(name.lower(), value) for name, value in pairs if name != b"Connection"]
            block = b"".join(b"\0" + literal(name) + literal(value) for name, value in pairs)
            self.connection.send(HEADERS, END_HEADERS, self.number, block)
            self.unsent = bytearray()
        self.unsent += data
        self.flush()

    def flush(self):
        connection = self.connection
        if self.number not in connection.streams:
            return
        while self.unsent and (room := min(self.window, connection.window, LARGEST_FRAME)) > 0:
            piece = self.unsent[:room]
            del self.unsent[:room]
            self.window -= len(piece)
            connection.window -= len(piece)
            connection.send(DATA, 0, self.number, piece)
        if self.is_closed and not self.unsent:
            del connection.streams[self.number]
            ending = (RESET, 0, bytes(4)) if self.unsent is None else (DATA, END_STREAM, b"")
            connection.send(*ending[:2], self.number, ending[2])

    async def drain(self):
        await self.connection.writer.drain()

    def close(self):
        self.is_closed = True
        self.flush()


class Connection:
    """Calls `serve(reader, writer)` for each stream."""

    def __init__(self, reader, writer, serve):
        self.reader, self.writer, self.serve, self.streams = reader, writer, serve, {}
        self.window = self.first_window = FIRST_WINDOW
        self.inflater = ctypes.c_void_p()

    def send(self, kind, flags, number, payload=b""):
        if not self.writer.is_closing():
            head = len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, number)
            self.writer.write(head + payload)

    async def run(self):
        nghttp2.nghttp2_hd_inflate_new(ctypes.byref(self.inflater))
        try:
            await self.reader.readexactly(len(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"))
            self.send(SETTINGS, 0, 0, struct.pack(">HI", INITIAL_WINDOW_SIZE, 1 << 30))
            self.send(WINDOW_UPDATE, 0, 0, (1 << 30).to_bytes(4))
            while head := await self.reader.readexactly(9):
                payload = await self.reader.readexactly(int.from_bytes(head[:3]))
                self.take(*struct.unpack(">BBI", head[3:]), payload)
        finally:
            nghttp2.nghttp2_hd_inflate_del(self.inflater)
            for stream in self.streams.values():
                stream.reader.feed_eof()

    def take(self, kind, flags, number, payload):
        if kind == HEADERS:
            self.streams[number] = Stream(self, number)
        stream = self.streams.get(number)
        if kind in (SETTINGS, PING) and not flags & ACK:
            self.send(kind, ACK, 0, payload if kind == PING else b"")
            for setting, size in struct.iter_unpack(">HI", payload) if kind == SETTINGS else ():
                if setting == INITIAL_WINDOW_SIZE:
                    for each in self.streams.values():
                        each.window += size - self.first_window
                    self.first_window = size
        elif kind == WINDOW_UPDATE and (stream or not number):
            (stream or self).window += int.from_bytes(payload)
        elif kind == RESET and stream:
            self.streams.pop(number).reader.feed_eof()
        elif kind in (HEADERS, CONTINUATION):
            stream.block += payload
            if flags & END_HEADERS:
                stream.fields = inflated(self.inflater, stream.block)
        elif kind == DATA and stream:
            stream.body += payload
        if stream and not stream.task and stream.is_whole():
            stream.reader.feed_data(stream.request())
            stream.task = asyncio.create_task(self.serve(stream.reader, stream))
        for each in list(self.streams.values()):
            each.flush()
