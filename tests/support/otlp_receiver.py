"""An OTLP/HTTP receiver on loopback, which decodes requests with the protocol's own messages."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, self.headers))
        for batch in service.ExportTraceServiceRequest.FromString(body).resource_spans:
            self.server.spans += [span for scope in batch.scope_spans for span in scope.spans]
        reply = service.ExportTraceServiceResponse(partial_success=self.server.partial_success)
        self.send_response(self.server.status)
        self.send_header("Content-Type", "application/x-protobuf")
        self.end_headers()
        self.wfile.write(reply.SerializeToString())

    def log_message(self, *_):
        pass


@contextmanager
def otlp_receiver(status=200, partial_success=None):
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.status, server.partial_success = status, partial_success
        server.requests, server.spans = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1/traces"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def attributes_of(span_or_event):
    def plain(value):
        inner = getattr(value, value.WhichOneof("value"))
        return [plain(item) for item in inner.values] if hasattr(inner, "values") else inner

    return {pair.key: plain(pair.value) for pair in span_or_event.attributes}
