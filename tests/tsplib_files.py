"""A small TSPLIB instance and a tour of it."""

POINTS = (
    "TYPE: TSP\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\n"
    "NODE_COORD_SECTION\n1 0 0\n2 30 0\n3 30 40\n4 0 40\n"
)
TOUR = "TYPE : TOUR\nDIMENSION : 4\nTOUR_SECTION\n3 2\n4\n1\n-1\nEOF\n"


def table(problem):
    return problem.data.distance.tolist()
