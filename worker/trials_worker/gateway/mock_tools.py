"""Mocked tools, served over MCP's streamable HTTP. Their replies stay outside the sandbox."""

import json
from collections.abc import Mapping
from typing import Any

from trials_shared.suite import MockTool
from trials_shared.version import ToolSchema
from trials_worker.checks.matching import has_subset
from trials_worker.lenient_json import as_object, as_text

METHOD_NOT_FOUND = -32601


class MockServer:
    def __init__(self, tools: Mapping[str, MockTool], schemas: Mapping[str, ToolSchema]) -> None:
        """`schemas`, if the version has any for this server, are what it lists."""
        self._tools = tools
        self.listed: Mapping[str, ToolSchema] = schemas or tools

    def answer(self, message: dict[str, Any]) -> dict[str, Any] | None:
        """None for a notification."""
        if "id" not in message:
            return None
        result = self._result(message.get("method"), as_object(message.get("params")))
        envelope = {"jsonrpc": "2.0", "id": message["id"]}
        if result is None:
            return envelope | {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}
        return envelope | {"result": result}

    def _result(self, method: object, params: dict[str, Any]) -> dict[str, Any] | None:
        match method:
            case "initialize":
                return {
                    "protocolVersion": params.get("protocolVersion"),
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "mock", "version": "1"},
                }
            case "ping":
                return {}
            case "tools/list":
                tools = [
                    {
                        "name": name,
                        "description": tool.description,
                        "inputSchema": tool.input_schema,
                    }
                    for name, tool in self.listed.items()
                ]
                return {"tools": tools}
            case "tools/call":
                text, failed = self._call(as_text(params.get("name")), params.get("arguments"))
                return {"content": [{"type": "text", "text": text}], "isError": failed}
        return None

    def _call(self, name: str, arguments: object) -> tuple[str, bool]:
        for reply in self._tools[name].replies if name in self._tools else ():
            if not has_subset(reply.args, as_object(arguments)):
                continue
            if reply.error is not None:
                return reply.error, True
            if isinstance(reply.result, str):
                return reply.result, False
            return json.dumps(reply.result, ensure_ascii=False), False
        return f"{name} has no reply for these arguments", True
