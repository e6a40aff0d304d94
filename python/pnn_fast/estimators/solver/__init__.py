"""The solver of `ItoSVC`: `LinearSVC`'s problem on the Ito expansion, which is never held whole.

With phi a row's expansion (constant included), y its sign and c its cost, each class minimises

    |w|^2 / 2 + sum c * max(0, slack)^2,    slack = 1 - y * w.phi.

On the rows with positive slack that is ridge regression. So `newton` fits a ridge to those rows,
moves to the best point on the line towards it, and repeats until the rows stay the same.

    expansion     inner products and sums of expanded rows, without expanding them
    ridge         the regression, in the form that its shape and conditioning call for
    newton        the iteration, for one class
    starts        where it begins
    one_vs_rest   all classes and folds, in parallel
    workers       those threads, and how they stop
    selection     the folds, and the choice of C
"""
