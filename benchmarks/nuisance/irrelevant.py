"""Designs with 10 to 100 irrelevant columns. They were written after the models' tuning ended."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from benchmarks.nuisance.designs import Design, Generator, Population
from minimaxlab.numerics.arrays import Array


def draw_correlated(rng: Generator, n: int, column_count: int) -> Array:
    """Standard normal columns, every two of which have correlation 0.2."""
    return 0.2**0.5 * rng.normal(size=(n, 1)) + 0.8**0.5 * rng.normal(size=(n, column_count))


def draw_bump(rng: Generator, n: int) -> Population:
    x = rng.uniform(-2, 2, (n, 13))
    a, b, c = x.T[[3, 7, 11]]
    bump = np.exp(-((a - 0.5) ** 2) - (b + 0.3) ** 2)
    return x, expit(2 * bump + 0.3 * c - 0.6), 4 * bump + a * c, 1 + c / 2


def draw_survey(rng: Generator, n: int) -> Population:
    """Income, age and a sector, beside 20 numbers and 5 categories of 12 levels."""
    log_income, age = rng.normal(0, 0.8, n), rng.integers(18, 70, n)
    sector = rng.integers(4, size=n)
    x = pd.DataFrame(rng.exponential(size=(n, 20))).add_prefix("x")
    x = x.assign(income=30_000 * np.exp(log_income), age=age, sector=pd.Categorical(sector))
    for index in range(5):
        x[f"category{index}"] = pd.Categorical(rng.integers(12, size=n))
    signal = log_income * np.array([1.5, 0.5, -0.5, -1])[sector] + ((age - 45) / 20) ** 2
    return x, expit(0.6 * signal - 0.8), 2 * signal + age / 20, 0.5 + (age < 35)


def draw_binary(rng: Generator, n: int) -> Population:
    x = np.column_stack([rng.normal(size=(n, 22)), rng.random((n, 22)) < 0.3])
    a, b, c, d = x.T[[2, 9, 25, 40]]
    signal = a * (2 * c - 0.6) + np.abs(b) - 0.8 + d
    control, treated = expit(1.2 * signal - 1), expit(1.2 * signal - 0.5)
    return x, expit(0.7 * signal - 0.3), (control + treated) / 2, treated - control


def draw_friedman(rng: Generator, n: int) -> Population:
    """Friedman's first function, at a third of its usual scale, on correlated columns."""
    x = ndtr(draw_correlated(rng, n, 65))
    a, b, c, d, e = x.T[:5]
    signal = (10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e) / 3
    return x, expit(0.45 * (signal - 5)), signal, d + e


def draw_thresholds(rng: Generator, n: int) -> Population:
    x = rng.normal(size=(n, 84))
    a, b, c, d = x.T[[5, 30, 55, 80]]
    differ, hinge = (a > 0.2) != (b > -0.3), np.maximum(c, d).clip(0)
    return x, expit(1.2 * differ + 0.5 * hinge - 1.2), 2 * differ + 1.5 * hinge, 1.0


def draw_products(rng: Generator, n: int) -> Population:
    x = draw_correlated(rng, n, 105)
    a, b, c, d, e = x.T[[0, 20, 41, 62, 104]]
    first, second = a * np.tanh(b), (c - d) * e / 2
    return x, expit(0.6 * first + 0.5 * second - 0.2), 1.5 * first + 1.5 * second + c, np.cos(a)


def draw_student_noise(rng: Generator, n: int) -> Array:
    return rng.standard_t(4, n)


IRRELEVANT = {
    "10 irrelevant: a bump, n = 500": Design(draw_bump, 500),
    "25 irrelevant: categories, t₄ noise": Design(draw_survey, draw_noise=draw_student_noise),
    "40 irrelevant: a 0/1 outcome": Design(draw_binary, is_binary=True),
    "60 irrelevant: Friedman's function": Design(draw_friedman),
    "80 irrelevant: thresholds": Design(draw_thresholds),
    "100 irrelevant: products": Design(draw_products),
}
