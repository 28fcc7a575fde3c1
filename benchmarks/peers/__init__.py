"""The other libraries, each set up in its fastest form to compute what we compute."""
