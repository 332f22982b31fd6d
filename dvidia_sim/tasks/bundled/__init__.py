"""The bundled tasks. Each file needs only the public API, so it can be copied and changed."""
