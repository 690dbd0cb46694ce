"""How files get into the window. `opener` loads them, and the rest feed it or tell of what it opened."""
