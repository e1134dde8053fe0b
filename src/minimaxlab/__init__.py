"""Numerical tests of four works in nonparametric statistics, and the book that reports them."""
