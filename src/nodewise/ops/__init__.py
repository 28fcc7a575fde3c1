"""The CSR adjacency and the few primitives that every layer is made of."""
