"""The tabs around the three main views."""
