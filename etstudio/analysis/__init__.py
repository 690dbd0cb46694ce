"""Every number that the window, the reports and the API show."""
