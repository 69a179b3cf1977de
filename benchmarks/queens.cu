// Counts queens on the tree of problems/queens.py, as a baseline for its GPU kernel.
//
//   nvcc -O3 -std=c++17 -arch=native -DSIZE=18 queens.cu -o queens
//   ./queens [REPEATS]
//
// Each repeat prints the count, the nodes, the seconds, the explorers and the rounds.

#include "explorers.cuh"

static_assert(SIZE >= 6 && SIZE <= 27);

struct Queens {
    static constexpr int ROWS = SIZE, RESIDENT = 0, LAST = SIZE - 1;
    static constexpr int NEAR = (LAST - 1) / 2, FAR = LAST - NEAR;  // the rows and columns of lines
    static constexpr int SPARE = 32 - SIZE;
    static constexpr u32 ALL = (1u << SIZE) - 1, LINES = 1u << NEAR | 1u << FAR;

    // The fields of `notes`. The lowest is the row or the column that is branched on. Then each
    // line has 1 + how far its queen is from the edge; once all are known, just the weight.
    static constexpr u32 FIELD = 31, ON_COLUMN = 32, WEIGHED = 64;
    static constexpr int UPPER = 8, LOWER = 13, LEFT = 18, RIGHT = 23;

    struct alignas(32) Node {
        u64 rising, falling;  // taken, by row + column and by column - row + LAST
        u32 rows, columns;    // empty
        u32 notes, open;
    };

    static __device__ void prepare() {}

    static __device__ int depth(const Node &node) { return SIZE - __popc(node.rows); }

    static __device__ void root(Node &node) {
        node = {0, 0, ALL, ALL, NEAR, (2u << NEAR) - 1};
    }

    static __device__ u32 descend(Node &node, int child) {
        const int line = node.notes & FIELD;
        const int row = node.notes & ON_COLUMN ? child : line, column = child ^ line ^ row;
        const u32 down = bit_of(row), across = bit_of(column);
        node.rising += u64(down) * across;
        node.falling += u64(across) * bit_of(LAST - row);
        node.rows ^= down;
        node.columns ^= across;
        node.notes &= ~(FIELD | ON_COLUMN);
        u32 branching = tightest(node);
        if (!(node.notes & WEIGHED)) {
            node.notes = noted(node.notes, row, column);
            if (node.open && !(node.notes & WEIGHED)) branching = next_line(node);
        }
        const bool is_solution = node.open && !(node.rows & (node.rows - 1));
        node.notes |= branching;
        if (is_solution) node.open = 0;
        return is_solution ? node.notes >> UPPER : 0;
    }

    static __device__ u32 safe_columns(const Node &node, int row) {
        return node.columns & ~(u32(node.rising >> row) | u32(node.falling >> (LAST - row)));
    }

    static __device__ u32 safe_rows(const Node &node, int column) {
        const u32 mirrored = __brev(u32(node.falling >> column)) >> SPARE;
        return node.rows & ~(u32(node.rising >> column) | mirrored);
    }

    // `diagonals >> by`, at the top of a word. That is mostly a shift to the left, which the unit
    // for multiplications can do while the one for logic is busy.
    static __device__ u32 at_top(u64 diagonals, int by) {
        return by > SPARE ? u32(diagonals >> (by - SPARE)) : u32(diagonals) << (SPARE - by);
    }

    // Opens the row with the fewest safe squares, or else a column that has only one.
    static __device__ u32 tightest(Node &node) {
        const u32 columns = node.columns << SPARE;
        u32 least = 0xFFFF, once = 0, twice = 0;
        const auto look_at = [&](int row) {
            if (node.rows >> row & 1) {
                const u32 attacked = at_top(node.rising, row) | at_top(node.falling, LAST - row);
                const u32 safe = columns & ~attacked;
                least = min(least, u32((__popc(safe) << 10) + abs(2 * row - LAST) * 32 + row));
                twice |= once & safe;
                once |= safe;
            }
        };
#pragma unroll
        for (int row = 0; row < SIZE; row++)
            if (row != NEAR && row != FAR) look_at(row);
        if (node.rows & LINES) {
            look_at(NEAR);
            look_at(FAR);
        }
        const bool on_column = least >= 2048 && twice != columns;
        const int row = least & FIELD, column = __ffs(once ^ twice) - 1 - SPARE;
        node.open = 0;
        if (once == columns)
            node.open = on_column ? safe_rows(node, column) : safe_columns(node, row);
        return on_column ? ON_COLUMN | (column & FIELD) : row;
    }

    // With a further queen. Of three that tie for outermost, the one that faces none takes all.
    static __device__ u32 noted(u32 notes, int row, int column) {
        const u32 across = min(column, LAST - column), down = min(row, LAST - row);
        if (down == NEAR) notes |= (across + 1) << (row == NEAR ? UPPER : LOWER);
        if (across == NEAR) notes |= (down + 1) << (column == NEAR ? LEFT : RIGHT);
        const u32 own = notes >> UPPER & FIELD, lower = notes >> LOWER & FIELD;
        const u32 left = notes >> LEFT & FIELD, right = notes >> RIGHT;
        if (!(own && lower && left && right)) return notes;
        const int others = (lower == own) + (left == own) + (right == own);
        return WEIGHED | (others == 2 ? 8 * (lower != own) : 8 >> min(others, 2)) << UPPER;
    }

    // Opens the first empty line, as far from the edges as the upper row's queen is.
    static __device__ u32 next_line(Node &node) {
        const int margin = (node.notes >> UPPER & FIELD) - 1;
        const u32 inner = (2u << (LAST - margin)) - (1u << margin);
        const bool on_row = node.rows >> FAR & 1;
        const int column = node.columns >> NEAR & 1 ? NEAR : FAR;
        node.open = inner & (on_row ? safe_columns(node, FAR) : safe_rows(node, column));
        return on_row ? FAR : ON_COLUMN | column;
    }
};

int main(int count, char **arguments) {
    for (int repeats = count > 1 ? std::atoi(arguments[1]) : 1; repeats > 0; repeats--) {
        const Outcome outcome = search<Queens>();
        std::printf("%llu %llu %.6f %d %d\n", outcome.totals.solutions, outcome.totals.nodes,
                    outcome.seconds, outcome.explorers, outcome.rounds);
    }
}
