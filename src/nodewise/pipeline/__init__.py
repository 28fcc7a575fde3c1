"""What is fitted and saved: the encoder, the members, their blend, and the model file."""
