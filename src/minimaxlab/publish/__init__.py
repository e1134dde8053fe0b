"""Running chapters, collecting their claims and assembling the book."""
