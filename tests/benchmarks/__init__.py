DONE = "measured work is done"  # A program prints this to stop its clock before it exits.
