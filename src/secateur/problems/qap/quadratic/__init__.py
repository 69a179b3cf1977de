"""The quadratic programming bound of Anstreicher and Brixius (2001), for symmetric matrices.

With a permutation matrix X for the open facilities, what is left of the cost is
`<C, X> + <X, A X B>`. For any S and T, that equals

    f(X) = <C, X> + <X, A X B - S X - X T> + trace(S) + trace(T).

`convexity` chooses S and T so that f is convex on the matrices whose rows and columns sum to 1.
Every tangent plane of f then lies below all costs, and a linear assignment finds its least value.
`frank_wolfe` moves the plane's point of contact towards the minimum of f.

All this is in the units of a copy of the instance in 32 bits, which `tables` makes. Each of the
three modules accounts for its own errors, so the bound holds however floats are rounded. But a GPU
rounds them otherwise than a CPU, and so the two search slightly different trees.
"""
