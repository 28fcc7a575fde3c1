from dataclasses import replace

from nodewise.selection.choice import named_network


def race(holdout, options, progress):
    return named_network(holdout.folds[0], replace(options, model="gcn"), progress)
