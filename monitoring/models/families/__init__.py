"""The kinds of model that Spia trains: for each, its recipes and the estimator that they yield."""
