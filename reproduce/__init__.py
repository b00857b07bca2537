"""Maintain the reference runs that ship in the package, and the page docs/reproduced that is written from them."""
