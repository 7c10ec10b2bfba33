"""Passes one loopback connection on to a port, counts its bytes, and delays them as a distant network would."""

import contextlib
import queue
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

CHUNK = 1 << 20
MAX_CHUNKS_UNDER_WAY = 256


def carry(source: socket.socket, target: socket.socket, delay: float) -> int:
    """Returns the number of bytes, once the source has ended."""
    under_way: queue.Queue[tuple[float, bytes]] = queue.Queue(MAX_CHUNKS_UNDER_WAY)

    def deliver() -> None:
        while (parcel := under_way.get())[1]:
            time.sleep(max(parcel[0] - time.monotonic(), 0))
            target.sendall(parcel[1])
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    delivery = threading.Thread(target=deliver)
    delivery.start()
    count = 0
    with contextlib.suppress(ConnectionResetError):
        while chunk := source.recv(CHUNK):
            count += len(chunk)
            under_way.put((time.monotonic() + delay, chunk))
    under_way.put((0, b""))
    delivery.join()
    return count


class Relay:
    def __init__(self, target_port: int, delay: float) -> None:
        """`delay` is in seconds, for each direction."""
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        self.threads = ThreadPoolExecutor()
        self.counts = self.threads.submit(self.serve, target_port, delay)

    def serve(self, target_port: int, delay: float) -> tuple[int, int]:
        with (
            self.listener,
            self.listener.accept()[0] as near,
            socket.create_connection(("127.0.0.1", target_port)) as far,
        ):
            back = self.threads.submit(carry, far, near, delay)
            return carry(near, far, delay), back.result()

    def finish(self) -> tuple[int, int]:
        """Waits for the connection to end, and returns the bytes to the target and from it."""
        return self.counts.result()
