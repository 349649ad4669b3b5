"""The HTTP server: it accepts connections, enforces their limits, and passes requests to the current controller."""
