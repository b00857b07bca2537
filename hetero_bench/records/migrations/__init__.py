"""Only this package knows what earlier releases stored. tests/release/ holds it to the files that they really wrote.

The releases are 0.1.0 (commit d734159), 0.2.0 (b872cc5) and 0.3.0 (c802083).
"""
