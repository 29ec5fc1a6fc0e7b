"""Outlasting a message that hangs or crashes the classifier."""
