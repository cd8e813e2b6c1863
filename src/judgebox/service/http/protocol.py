"""Limits the size of a request's headers, which uvicorn's httptools protocol does not."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from judgebox.units import KiB, format_size

MAX_HEAD = 256 * KiB


class BoundedProtocol(HttpToolsProtocol):
    """Counts the bytes received since the last piece of a body, or the end of a request."""

    _head = 0

    def data_received(self, data: bytes) -> None:
        self._head += len(data)
        super().data_received(data)
        if self._head > MAX_HEAD and not self.transport.is_closing():
            self.send_400_response(f"the headers are above the maximum of {format_size(MAX_HEAD)}")

    def on_body(self, body: bytes) -> None:
        self._head = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head = 0
        super().on_message_complete()
