"""A page as an HTTP response."""

from fastapi.responses import HTMLResponse

from trials_scheduler.reports.web import POLICY, page

REFRESH_SECONDS = 2

_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
}


def respond(html: str, status: int = 200, *, live: bool = False) -> HTMLResponse:
    """A browser loads a `live` page again and again, which takes no script."""
    refresh = {"Refresh": str(REFRESH_SECONDS)} if live else {}
    return HTMLResponse(html, status, _HEADERS | refresh)


def served(name: str, **values: object) -> str:
    return page(f"{name}.html.jinja", served=True, **values)
