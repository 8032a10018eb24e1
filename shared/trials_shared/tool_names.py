"""Tool names that hold across Hermes releases."""

import re

_RENAMED = {"todo_list": "todo", "cronjob_manage": "cronjob", "process_manage": "process"}


def canonical(name: str) -> str:
    """One spelling for all of a tool's: MCP names had single underscores up to 0.18.0."""
    if name.startswith("mcp_"):
        return re.sub(r"[^A-Za-z0-9]+", "_", name)
    return _RENAMED.get(name, name)


def mcp_name(server: str, tool: str) -> str:
    return canonical(f"mcp_{server}_{tool}")


def is_named(tool: str, wanted: str, mcp_servers: tuple[str, ...] = ()) -> bool:
    """Whether `wanted` names `tool`, in any spelling or as the bare name of a server's tool."""
    spellings = {canonical(wanted), *(mcp_name(server, wanted) for server in mcp_servers)}
    return canonical(tool) in spellings
