"""One training loop, and the tasks, batches and objectives that it runs on."""
