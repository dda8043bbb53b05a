"""The left atrium on MRI, after Jia et al. 2018."""
