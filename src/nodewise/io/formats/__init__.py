"""One module for each format: it turns a file or an object into a table or a graph."""
