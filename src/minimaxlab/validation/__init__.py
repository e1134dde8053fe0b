"""All reading and checking of users' arrays, frames and scalar parameters."""
