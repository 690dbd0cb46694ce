"""The main window: its menus, its header and the tabs that hold the views."""
