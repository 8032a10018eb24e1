"""What a tool's result says, and which call really was made."""

import json
import re
from typing import Any

from trials_shared.trajectory import ToolCall
from trials_worker.gateway.dialects.dialect import tool_call
from trials_worker.lenient_json import as_object

_NO_SUCH_TOOL = re.compile(r"(Error: )?Tool '[^']*' does not exist\.?|Error executing tool .*")
_OBJECT_START = re.compile(r"(?:^|<untrusted_tool_result[^>]{0,200}>)[ \t]*(?=\{)", re.MULTILINE)
_MAX_ERROR_LENGTH = 500


def result_object(result: str) -> dict[str, Any]:
    """The JSON object in a result. Notes may follow it, and MCP results sit inside a tag."""
    start = _OBJECT_START.search(result)
    try:
        return as_object(json.JSONDecoder().raw_decode(result, start.end())[0]) if start else {}
    except (ValueError, RecursionError):
        return {}


def error_in(result: str) -> str | None:
    """The tool's own words if it failed."""
    if unknown := _NO_SUCH_TOOL.match(result):
        return unknown[0][:_MAX_ERROR_LENGTH]
    fields = result_object(result)
    if fields.get("error"):
        words = str(fields["error"])
    elif fields.get("exit_code") and not fields.get("exit_code_meaning"):
        words = f"exit code {fields['exit_code']}: {str(fields.get('output', '')).strip()[-300:]}"
    elif fields.get("success") is False or fields.get("status") == "error":
        words = str(fields.get("message") or "the tool reported a failure")
    else:
        return None
    return words.encode(errors="replace").decode().removesuffix(": ")[:_MAX_ERROR_LENGTH]


def interpret(call: ToolCall) -> ToolCall:
    """`call` with its error, and as the real call if it came through the `tool_call` bridge."""
    real = call
    if call.name == "tool_call" and isinstance(name := call.arguments.get("name"), str):
        real = tool_call(call.id, name, call.arguments.get("arguments"))
    error = error_in(call.result) if call.result else None
    if real.malformed_arguments is not None:
        error = error or "the arguments were no JSON object"
    return real.model_copy(update={"result": call.result, "error": error})
