"""The files of CRM114's classifiers: one table of feature values for each class."""
