"""The checks for stray values, duplicates, leakage and numeric text, on valid and on faulty data."""

import importlib

import numpy as np
import pytest

from minimaxlab.validation.duplicates import check_no_duplicates
from minimaxlab.validation.leakage import check_confounders
from minimaxlab.validation.samples import check_treatment_sample
from minimaxlab.validation.stray_values import check_covariate_values, check_no_missing_code
from minimaxlab.validation.text import check_not_numeric_text


def draw_valid_samples(rng, n):
    """Covariates and outcomes with many identical rows, heavy tails or strong dependence, by name."""
    age, sex, education = rng.integers(18, 80, n), rng.integers(0, 2, n), rng.integers(0, 5, n)
    discrete_columns = [age, sex, education]
    z, noise, uniform_draws = rng.normal(size=n), rng.normal(size=n), rng.random(n)
    cost, income = rng.lognormal(5, 2, n).round(), rng.lognormal(10, 1, n)
    household_columns = rng.normal(size=(3, n))[:, rng.integers(0, n // 3, n)]
    return {
        "binary outcome": (discrete_columns, uniform_draws < age / 100),
        "rare outcome": (discrete_columns, uniform_draws < 0.02),
        "rounded outcome": (discrete_columns, (age + 5 * noise).round(1)),
        "continuous outcome": ([age], age + 5 * noise),
        "outcome ordered by a discrete covariate": ([age], 10 * age + noise),
        "noiseless outcome": (discrete_columns, np.sin(age) + sex),
        "price times quantity": ([age], np.sqrt(age) * rng.poisson(3, n)),
        "sparse indicators": (rng.random((20, n)) < 0.05, uniform_draws < 0.1),
        "zero-inflated cost": (discrete_columns, (uniform_draws < 0.08) * cost),
        "heaped income": (
            discrete_columns,
            np.where(uniform_draws < 0.5, income.round(-3), income.round()),
        ),
        "lognormal costs": ([cost, z], (cost * np.exp(noise)).round()),
        "power laws": ([rng.pareto(1, n).round(), rng.standard_cauchy(n)], rng.pareto(1.5, n)),
        "skewed counts": ([rng.negative_binomial(0.3, 0.08, n)], rng.zipf(2.5, n)),
        "baseline outcome": ([z, age], z + 0.01 * noise),
        "persistent diagnosis": (discrete_columns, np.maximum(sex, uniform_draws < 0.1)),
        "household covariates": (household_columns[:2], household_columns[2] + 0.5 * noise > 0),
        "rounded covariate": ([z.round(2)], (z + noise).round(1)),
    }


def check_all(x, y, treated):
    for column in x.T:
        check_covariate_values(column, "x")
    check_treatment_sample(x, range(x.shape[1]), y, treated)
    check_no_duplicates(x, y)


@pytest.mark.parametrize(("n", "replications"), [(200, 10), (1000, 10), (20_000, 1)])
def test_valid_simulated_data_is_accepted(n, replications):
    rng, rejected_cases = np.random.default_rng(n), []
    for _ in range(replications):
        for name, (columns, y) in draw_valid_samples(rng, n).items():
            try:
                check_all(np.array(columns, dtype=float).T, y.astype(float), rng.random(n) < 0.4)
            except ValueError as error:
                rejected_cases.append((name, str(error)))
    assert rejected_cases == []


def load_dataset(module_name):
    return importlib.import_module(module_name).load_pandas().data


@pytest.mark.parametrize(
    ("module_name", "outcome", "treatment"),
    [
        ("causaldata.nsw_mixtape", "re78", "treat"),
        ("causaldata.cps_mixtape", "re78", "marr"),
        ("causaldata.thornton_hiv", "got", "any"),
        ("causaldata.black_politicians", "responded", "treat_out"),
        ("causaldata.social_insure", "takeup_survey", "intensive"),
        ("causaldata.close_college", "lwage", "nearc4"),
        ("statsmodels.datasets.randhie", "mdvis", "idp"),
        ("statsmodels.datasets.fair", "affairs", "children"),
    ],
)
def test_public_dataset_is_accepted_until_its_rows_are_doubled(module_name, outcome, treatment):
    frame = load_dataset(module_name).select_dtypes("number").dropna().astype(float)
    x = frame.drop(columns=[outcome, treatment]).to_numpy()
    y, treated = frame[outcome].to_numpy(), frame[treatment].to_numpy() > 0
    check_all(x, y, treated)
    with pytest.raises(ValueError, match="duplicated rows"):
        check_all(x.repeat(2, axis=0), y.repeat(2), treated.repeat(2))


def test_final_weight_in_nhefs_is_rejected_as_part_of_the_outcome():
    columns = ["age", "wt71", "wt82", "smokeyrs"]
    frame = load_dataset("causaldata.nhefs_complete")
    x, y = frame[columns].to_numpy(float), frame["wt82_71"].to_numpy(float)
    with pytest.raises(ValueError, match=r"\['wt71', 'wt82'\]"):
        check_confounders(x, columns, "X", y, frame["qsmk"].to_numpy() == 1)


@pytest.mark.parametrize("name", ["continuous outcome", "lognormal costs", "baseline outcome"])
def test_resampled_rows_are_rejected(name):
    rng = np.random.default_rng(0)
    columns, y = draw_valid_samples(rng, 1000)[name]
    x, indices = np.array(columns, dtype=float).T, rng.integers(0, 1000, 1000)
    with pytest.raises(ValueError, match="duplicated rows"):
        check_no_duplicates(x[indices], y[indices])
    indices = np.arange(1050) % 1000  # too few copies to matter
    check_no_duplicates(x[indices], y[indices])


@pytest.mark.parametrize("name", ["continuous outcome", "zero-inflated cost", "rounded covariate"])
def test_doubled_rows_are_rejected_in_large_sample(name):
    columns, y = draw_valid_samples(np.random.default_rng(0), 20_000)[name]
    with pytest.raises(ValueError, match="duplicated rows"):
        check_no_duplicates(np.tile(np.array(columns, dtype=float), 2).T, np.tile(y, 2))


@pytest.mark.parametrize(
    ("values", "codes", "expected_code"),
    [
        (range(18, 80), [999], "999"),
        (range(18, 80), [997, 998, 999], "999"),
        (range(18, 80), [-9999], "-9999"),
        (range(18, 80), [np.float32(999.9)], "999.9"),
        (range(18, 80), [8888], "8888"),
        (range(20), [99], "99"),
        (range(30), [77, 88, 98, 99, 99], "99"),
        ([0, 1], [9] * 5, "9"),
        (range(18, 80), [99], None),
        (range(600), [999], None),
        ([0, 1], [9], None),
        ([0, 1, 3], [9] * 20, None),
        ([19, 49, 99], [999] * 20, None),
        (range(18, 80), [1234], None),
    ],
)
def test_only_an_isolated_code_is_rejected(values, codes, expected_code):
    column = np.append(np.tile(np.array(values, dtype=float), 20), codes)
    if expected_code is None:
        check_no_missing_code(column, "y")
    else:
        with pytest.raises(ValueError, match=f"y is {expected_code}"):
            check_no_missing_code(column, "y")


@pytest.mark.parametrize(
    "template",
    ["{}", "{},5", "-{}.25", " {} ", "1,{}0.00", "1 {}0,5", "${}", "{} €", "{}%", "{} kg", "{}e-3"],
)
def test_numbers_as_text_are_rejected(template):
    levels = [template.format(number) for number in range(10, 40)]
    with pytest.raises(ValueError, match=r"pay has 30 distinct numbers .* beside 'n/a'"):
        check_not_numeric_text([*levels, "n/a"], "pay", "")
    check_not_numeric_text(levels[:12], "pay", "")


@pytest.mark.parametrize("template", ["021{}", "site {}", "A{}", "{0}-{0}", "2020-01-{}"])
def test_codes_and_labels_are_not_numbers(template):
    check_not_numeric_text([template.format(number) for number in range(10, 30)], "site", "")
