"""Making a user's class fast, without changing what it computes. Nothing else depends on how.

While the class runs, `accelerator.py` puts the functions of `layers.py` and `messages.py` in the place of PyG's, and
hands it sparse features as a tensor of `features.py`. Whatever these do not recognise, they leave to torch and PyG.
"""
