"""The checks behind `dvidia doctor`. They import nothing that they check."""
