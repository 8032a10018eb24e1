"""How two arms differ. Pure functions, shared by every format and by `show`."""
