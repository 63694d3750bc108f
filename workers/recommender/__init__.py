"""AC-CRS (Montazeralghaem, Allan and Thomas, RecSys 2021): ask a few questions, then list the right product.

Equations, algorithms and figures in this package are that paper's. docs/recommender.md gives each departure.
"""
