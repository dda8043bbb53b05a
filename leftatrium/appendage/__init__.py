"""The left atrial appendage on contrast CT, after Jin et al. 2018."""
