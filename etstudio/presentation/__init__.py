"""What the window and the reports both show: colours, columns, words, drawings and rows."""
