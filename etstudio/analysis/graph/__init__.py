"""Questions about a graph: search, filters, identical layers and a record's other graphs."""
