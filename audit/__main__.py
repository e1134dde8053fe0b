"""The audits of any book, and those that only this one has."""

import sys

from minimaxlab.publish import cli
from minimaxlab.publish.audits.options import AUDITS

OWN = {
    "mistakes": ("audit.manual_mutants", "plant each listed mistake in the engine"),
    "workers": ("audit.workers", "run every simulating chapter on two processes"),
    "blas": ("audit.shipping", "run strict nbval under another BLAS kernel and thread count"),
    "wheel": ("audit.shipping", "install a wheel outside the checkout, and use it"),
    "git": ("audit.shipping", "install from the checkout's git URL, and use it"),
    "conda": ("audit.shipping", "update Binder's base environment, and rerun each chapter there"),
    "latest": ("audit.shipping", "use the latest release of every dependency"),
}

if __name__ == "__main__":
    sys.exit(cli.main(["audit", *sys.argv[1:]], audits=AUDITS | OWN))
