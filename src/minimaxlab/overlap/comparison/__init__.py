"""The designs and the baseline on which the smoother is compared, in its chapter and benchmark."""
