"""The desktop window. Only `launch` may be imported before the display has been probed."""
