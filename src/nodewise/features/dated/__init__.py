"""Features of dated examples, made only of what each could have known at its time."""
