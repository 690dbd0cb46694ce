"""What all of the window shares: the view state, the settings and jobs in worker processes."""
