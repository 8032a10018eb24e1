"""An attempt's lines to models: the agent's gateway, the judge and the simulated user."""

import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import httpx

from trials_shared.faults import FaultError, FaultKind
from trials_shared.jobs import Job
from trials_shared.plan import Plan
from trials_shared.providers import Api, Model, Provider
from trials_shared.version import ModelMode
from trials_worker.clock import Stopwatch
from trials_worker.gateway import trouble
from trials_worker.gateway.gateway import Gateway
from trials_worker.gateway.mock_tools import MockServer
from trials_worker.gateway.routes import DIALECTS
from trials_worker.gateway.scripted import SCRIPTED_MODEL, ScriptedModel
from trials_worker.gateway.upstream import Upstream
from trials_worker.gateway.wire import Wire
from trials_worker.hermes.providers import names_fallback
from trials_worker.scrubbing import Scrubber

_ANTHROPIC_HEADERS = {"anthropic-version": "2023-06-01", "x-api-key": ""}


@dataclass
class ModelLines:
    job: Job
    plan: Plan
    keys: dict[Provider, str | None] = field(repr=False)
    client: Callable[[], httpx.Client]
    patience: float
    cancelled: threading.Event
    scrubber: Scrubber

    def __post_init__(self) -> None:
        knows_secrets = bool(self.plan.arms[self.job.slot.arm].sandbox.pass_env)
        self.agent_wire, self.grader_wire = Wire(keep_streams=not knows_secrets), Wire()

    @property
    def spent(self) -> float:
        return self.agent_wire.spent + self.grader_wire.spent

    def open_gateway(self, port: int, stopwatch: Stopwatch, ended: threading.Event) -> Gateway:
        slot = self.job.slot
        case, version = self.plan.case(slot.case), self.plan.arms[slot.arm]
        upstreams = [self._upstream(each, stopwatch, ended) for each in version.all_providers]
        if version.model is ModelMode.SCRIPTED:
            seed = f"{self.plan.seed}/{slot.case}/{slot.arm}/{slot.number}"
            script = ScriptedModel(case, seed, has_tools=not version.command)
            client = httpx.Client(transport=script, trust_env=False)
            upstreams.insert(
                0, Upstream(SCRIPTED_MODEL, None, client, self.patience, stopwatch, ended)
            )
        mocks = {
            name: MockServer(tools, version.mcp_schemas.get(name, {}))
            for name, tools in case.mock_tools.items()
        }
        return Gateway(
            port,
            upstreams,
            mocks,
            self.agent_wire,
            has_fallback=bool(version.providers) or names_fallback(version.effective_config),
            afford=self._afford,
            ended=ended,
        )

    def ask_judge(self, system: str, user: str) -> str:
        return self._ask(self.plan.suite.judge, system, user)

    def ask_simulator(self, system: str, user: str) -> str:
        return self._ask(self.plan.suite.simulator, system, user)

    def take_files(self) -> Iterator[tuple[str, bytes]]:
        yield from self.agent_wire.take_files("wire")
        yield from self.grader_wire.take_files("graders")

    def _upstream(
        self, provider: Provider, stopwatch: Stopwatch, ended: threading.Event
    ) -> Upstream:
        return Upstream(
            provider, self.keys[provider], self.client(), self.patience, stopwatch, ended
        )

    def _afford(self, provider: Provider, request: bytes) -> None:
        """A reply's cost is known only afterwards, so take it to be as long as the longest yet."""
        allowance = self.job.allowance
        if allowance is None or provider.price is None:
            return
        if self.spent + provider.price.of(self.agent_wire.forecast(request)) > allowance:
            raise FaultError(FaultKind.OUT_OF_BUDGET, "the trial would have passed --max-cost")

    def _ask(self, model: Model | None, system: str, user: str) -> str:
        assert model is not None, "a suite is refused without the models that it needs"
        dialect, is_anthropic = DIALECTS[model.api], model.api is Api.ANTHROPIC
        url = (
            model.base_url.removesuffix("/v1") if is_anthropic else model.base_url
        ) + dialect.PATH
        headers = {"content-type": "application/json"} | (
            _ANTHROPIC_HEADERS if is_anthropic else {}
        )
        body = json.dumps(dialect.question(model.name, system, self.scrubber.text(user))).encode()
        self._afford(model, body)
        upstream = self._upstream(model, Stopwatch(), self.cancelled)
        exchange = self.grader_wire.begin(model, dialect, url, body)
        try:
            response = upstream.post(url, headers, body)
            exchange.status = response.status_code
            exchange.reply_body += (reply := b"".join(upstream.lines(response)))
        finally:
            self.grader_wire.finish(exchange)
        if not exchange.reply.text.strip():
            cause = f"HTTP {exchange.status}: {trouble.message_in(reply)}"
            raise FaultError(FaultKind.GRADER_BROKEN, f"{model.name} gave no answer: {cause}")
        return exchange.reply.text
