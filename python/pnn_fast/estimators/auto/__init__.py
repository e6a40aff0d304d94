"""`AutoClassifier` and `AutoRegressor`: a PNN whose kernel is learned and whose votes are solved.

    coded rows --features--> positions --geometry--> points --experts--> scores

`fitting` puts the parts together, and `network` is what it leaves. The hot loops are in
rust/core/src/learned.
"""
