"""Search and certification of a function's extreme value over a domain of parameters."""
