"""The library's front door, in scikit-learn's conventions."""
