"""The record of what passed between an agent and its models. It survives a killed agent."""

import json
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic_core import to_jsonable_python

from trials_shared.providers import Provider, Usage
from trials_shared.trajectory import Message, Prompt, Role
from trials_worker.gateway.dialects.dialect import Dialect, ModelReply, events_in
from trials_worker.lenient_json import as_object, parse

BYTES_PER_TOKEN = 4
PART_BYTES = 4 * 2**20


@dataclass
class Exchange:
    provider: Provider
    dialect: Dialect
    url: str
    turn: int
    offers_tools: bool
    last_user_text: str
    request_body: bytes
    reply_body: bytearray = field(default_factory=bytearray)
    status: int | None = None
    reply: ModelReply = field(default_factory=ModelReply)
    rejection: str = ""
    """The provider's words, if it refused the request."""
    is_open: bool = True
    began: float = field(default_factory=time.monotonic)


class Wire:
    """Bodies go to a temporary file, since each request repeats the whole conversation."""

    def __init__(self, *, keep_streams: bool = True) -> None:
        """No scrubbing finds a secret in the pieces of a stream, so replies can be kept joined."""
        self._keep_streams = keep_streams
        self.turn = 1
        self.exchanges: list[Exchange] = []
        self.prompt: Prompt | None = None
        self.tools_offered: set[str] = set()
        self.tool_results: dict[str, str] = {}
        self.size = 0
        self._lock = threading.Lock()
        self._spool = tempfile.SpooledTemporaryFile(2**20)  # noqa: SIM115

    def begin(self, provider: Provider, dialect: Dialect, url: str, body: bytes) -> Exchange:
        request = dialect.read_request(as_object(parse(body)))
        exchange = Exchange(
            provider,
            dialect,
            url,
            self.turn,
            bool(request.tools),
            request.last_user_text[:200],
            body,
        )
        with self._lock:
            self.exchanges.append(exchange)
            self.size += len(body)
            self.tools_offered |= {tool.name for tool in request.tools}
            self.tool_results = request.tool_results | self.tool_results
            if self.prompt is None or (request.tools and not self.prompt.tools):
                self.prompt = Prompt(
                    system=request.system, tools=request.tools, parameters=request.parameters
                )
        return exchange

    def finish(self, exchange: Exchange) -> None:
        with self._lock:
            if not exchange.is_open:
                return
            exchange.is_open = False
            request, reply = exchange.request_body, bytes(exchange.reply_body)
            exchange.request_body, exchange.reply_body = b"", bytearray()
            if exchange.status == 200:
                exchange.reply = exchange.dialect.read_reply(events_in(reply))
                if not exchange.reply.usage.tokens:
                    exchange.reply.usage = _estimate(request, exchange.reply)
            record = {
                "url": exchange.url,
                "turn": exchange.turn,
                "status": exchange.status,
                "request": parse(request) or request.decode(errors="replace"),
                "reply": reply.decode(errors="replace"),
            }
            if exchange.status == 200 and not self._keep_streams:
                record["reply"] = to_jsonable_python(exchange.reply)
            self.size += len(reply)
            self._spool.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")

    def finish_all(self) -> None:
        for exchange in list(self.exchanges):
            self.finish(exchange)

    @property
    def silence(self) -> float:
        """For how many seconds the latest request has had no sign of an answer."""
        waiting = [e for e in self.exchanges[-1:] if e.is_open and e.status is None]
        return time.monotonic() - waiting[0].began if waiting else 0

    def messages(self) -> list[Message]:
        """What the model said whenever it was offered tools, with each call's result."""
        return [
            Message(
                role=Role.ASSISTANT,
                turn=exchange.turn,
                text=reply.text,
                reasoning=reply.reasoning,
                calls=[
                    call.model_copy(update={"result": self.tool_results.get(call.id)})
                    for call in reply.calls
                ],
            )
            for exchange in self.exchanges
            if (reply := exchange.reply).calls or (exchange.offers_tools and reply.text)
        ]

    @property
    def usage(self) -> Usage:
        return sum((exchange.reply.usage for exchange in self.exchanges), Usage())

    @property
    def spent(self) -> float:
        """USD, at the providers whose price is known."""
        return sum(
            price.of(exchange.reply.usage)
            for exchange in self.exchanges
            if (price := exchange.provider.price)
        )

    @property
    def cost(self) -> float | None:
        known = all(exchange.provider.price for exchange in self.exchanges)
        return self.spent if known else None

    def forecast(self, request: bytes) -> Usage:
        longest = max(
            (exchange.reply.usage.output_tokens for exchange in self.exchanges), default=0
        )
        return Usage(input_tokens=len(request) // BYTES_PER_TOKEN, output_tokens=longest)

    def take_files(self, stem: str) -> Iterator[tuple[str, bytes]]:
        """The raw record as `stem.jsonl`, and `stem.2.jsonl` and so on if it is long."""
        self.finish_all()
        with self._spool as spool:
            spool.seek(0)
            for number, lines in enumerate(iter(lambda: spool.readlines(PART_BYTES), []), 1):
                yield f"{stem}.jsonl" if number == 1 else f"{stem}.{number}.jsonl", b"".join(lines)


def _estimate(request: bytes, reply: ModelReply) -> Usage:
    """For a provider that reports no usage, and for a stream that was cut before it did."""
    written = len(reply.text + reply.reasoning) + sum(len(str(c.arguments)) for c in reply.calls)
    return Usage(
        input_tokens=len(request) // BYTES_PER_TOKEN, output_tokens=written // BYTES_PER_TOKEN
    )
