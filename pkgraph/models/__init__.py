"""The models, their registry and their checkpoints. This is the only package that imports torch, PyG and geoopt."""

import warnings

# PyG and geoopt call torch.jit.script on import, which warns of its removal. The upper bound on torch covers that.
warnings.filterwarnings("ignore", message=r"`torch\.jit\.\w+` is (deprecated|not supported)")
