"""The built-in runner, whose C++ lies in resources/runner: building it, and tracing with it."""
