"""The forms of a side: line, labels, features and dense."""
