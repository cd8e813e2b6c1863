"""uvicorn's fast parser, which by itself takes headers of any size."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from judgebox.units import KiB, format_size

MAX_HEAD = 256 * KiB


class BoundedProtocol(HttpToolsProtocol):
    """It counts the bytes that have come since a body last grew, or a request ended."""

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
