"""Graph layers that take PyTorch Geometric's arguments and give its results."""
