"""Ordered stages: the sparse probit of Madahian et al. (2014), and its per-gene
screen.
"""
