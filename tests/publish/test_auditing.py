"""The audits of any book, on small ones whose faults are known."""

SOLUTIONS = """chapter.verdicts()

# %% [markdown]
# :::{solution} wrong
# ```python
# assert heads == 0.6
# ```
# :::
#
# :::{solution} right
# ```bash
# minimaxlab run coin -p gamma 3  # a comment
# ```
# :::
"""


def test_a_wrong_solution_is_named(project, call_cli):
    project.write_chapter("coin", "chapter.verdicts()\n", SOLUTIONS)
    result = call_cli("audit", "exercises", "--jobs", "1")
    assert result.returncode == 1
    assert "wrong: AssertionError" in result.stdout
    assert "ok: right: minimaxlab run coin -p gamma 3" in result.stdout


def test_a_long_audit_does_not_run_out_of_files(project):
    audit = "ulimit -n 64; minimaxlab audit seeds coin --first 0 --count 6 --jobs 1"
    result = project.run_command("-c", audit, program="bash")
    assert result.returncode == 0, result.stderr
    assert "12 verdicts: 0 flipped, 0 inconclusive; 0 runs stopped early" in result.stdout


def test_the_seed_audit_does_not_pass_on_no_chapter(project, call_cli):
    project.write_chapter("coin", "seed = 0\n", "")
    result = call_cli("audit", "seeds", "coin")
    assert result.returncode == 2
    assert "no parameters cell sets `seed` in coin" in result.stderr
