"""From the finished trials to ensembles, test scores and gains."""
