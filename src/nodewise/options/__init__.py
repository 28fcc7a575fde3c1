"""Every option, once. The command line and the estimators are both built from these classes."""
