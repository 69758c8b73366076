"""Steady diffusion, -div(a grad u) + loss u = f, on a grid of square bilinear elements.

A conductivity `a` is (ni, nj), one value per element, and a solution is (ni + 1, nj + 1), one per node.
Axis 0 is x. Any consistent units serve: with `a` in W/(m K) and lengths in m, f is in W/m^3 and u in K.
"""
