# Binder updates a frozen environment with this file. That one has its own JupyterLab, which other
# packages there need, so pip must leave it alone.
name: minimaxlab
channels:
  - conda-forge
dependencies:
  - python=3.14
  - jupyterlab
  - pip
  - pip:
      - -c requirements.txt
      - -e .[book]
      - jupyterlab-myst
