"""Where runs live: on this machine or on a server."""
