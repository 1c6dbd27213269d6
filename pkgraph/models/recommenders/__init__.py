"""The recommendation baselines of the PKG paper: FM, BPR, prod2vec and triple2vec."""
