"""The evaluation protocol of the PKG paper (Xu et al., WSDM 2020)."""
