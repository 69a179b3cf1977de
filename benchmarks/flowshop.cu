// Searches the tree of problems/flowshop under a fixed cutoff, as a baseline for its GPU kernel:
// the one-machine bound at both ends, adaptive branching, and Johnson's bound on a few pairs.
//
//   nvcc -O3 -std=c++17 -arch=native -DJOBS=50 -DMACHINES=20 -DPAIRS=0 -DDIAL=1 flowshop.cu
//   ./a.out [REPEATS] < instance
//
// The input is the cutoff, the times job by job, and two machines k < l for each pair, from 0.
// Each repeat prints the schedules below the cutoff, the nodes, the seconds, the explorers and the
// rounds. Only the sizes and the setting of the dial are compiled in.

#include <cstring>
#include <numeric>
#include <type_traits>

#include "explorers.cuh"

static_assert(JOBS >= 2 && JOBS <= 63 && MACHINES >= 2 && PAIRS % 2 == 0);

// A word has two lanes of 16 bits: the shop seen from the front, and its mirror image from the
// back. No lane ever carries into the other, so sums are plain ones of 32 bits.
constexpr u32 LOW = 0xFFFF, BOTH = 0x10001, SIGN = 0x8000;
constexpr int HALF = (MACHINES + 1) / 2;  // the other machines are these with the lanes swapped
constexpr int ROW = (HALF + 1) / 2 | 1;   // odd, in 8 bytes, so that jobs fall in different banks
constexpr int NOTCHES = 5;                // of the dial; at the last one, an end counts double
constexpr int COUPLES = PAIRS / 2;        // pairs of machines that share a word

using Jobs = std::conditional_t<(JOBS < 32), u32, u64>;
constexpr Jobs AT_BACK = Jobs(1) << (8 * sizeof(Jobs) - 1);

// The words that round a node up to 16 bytes. Padding would be copied byte by byte.
constexpr int SPARE = -(sizeof(Jobs) / 2 + 3 * HALF) % 4;

struct alignas(16) Schedule {
    Jobs free, open;         // `free` also has AT_BACK if that is where the open jobs would go
    u32 near[HALF];          // the edge of machine k
    u32 far[HALF];           // the edge of machine MACHINES - 1 - k, with its lanes swapped
    u32 work[HALF + SPARE];  // plus SIGN less the cutoff, so a bound that reaches it has SIGN set
};

// One rank in Johnson's order, from the last, for two pairs of machines.
struct alignas(16) Step {
    u32 lifts[2];      // each brings a job's bit to the top of a word; see `lifted`
    u32 surplus, way;  // its time on k less that on l, and its way from k to l
};

struct Instance {
    Schedule root;
    uint2 times[JOBS * ROW];
};

struct Pairs {
    Step steps[JOBS][COUPLES ? COUPLES : 1];
    int places[PAIRS ? PAIRS : 1][2];  // in `room`: the edge on k and the rest on l
};

__device__ Instance instance;
__constant__ Pairs pairs;  // all threads read the same words at once

__shared__ uint2 times[JOBS * ROW];
__shared__ u32 room[2 * HALF * BLOCK];  // a column for each thread, since registers have no index

__device__ inline u32 swapped(u32 lanes) { return __byte_perm(lanes, 0, 0x1032); }

// Fills the two lanes with the signs of two of the four lanes given, which count from the lowest.
template <int FIRST, int SECOND>
__device__ u32 signs(u32 low, u32 high = 0) {
    constexpr u32 BYTES = (9 + 2 * FIRST) * 0x11 | (9 + 2 * SECOND) * 0x1100;
    u32 lanes;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(lanes) : "r"(low), "r"(high), "n"(BYTES));
    return lanes;
}

__device__ inline u32 lifted(u32 jobs, u32 factor) { return jobs * factor; }
__device__ inline u32 lifted(u64 jobs, u32 shift) { return jobs << shift >> 32; }

struct FlowShop {
    static constexpr int ROWS = JOBS;
    static constexpr int RESIDENT = MACHINES <= 20 ? 6 : 0;  // 80 registers, with no spills
    using Node = Schedule;

    // A machine's work and what must follow it, in the lanes of `near` and in those of `far`.
    struct Rests {
        u32 near[HALF], far[HALF];
    };

    static __device__ void prepare() {
        for (int at = threadIdx.x; at < JOBS * ROW; at += BLOCK) times[at] = instance.times[at];
        __syncthreads();
    }

    static __device__ int count(Jobs jobs) { return JOBS < 32 ? __popc(jobs) : __popcll(jobs); }

    static __device__ int depth(const Node &node) { return JOBS - count(node.free & ~AT_BACK); }

    static __device__ void root(Node &node) {
        node = instance.root;
        branch(node);
    }

    static __device__ u32 descend(Node &node, int job) {
        extend(node, job);
        branch(node);
        const bool is_solution = node.open && count(node.free & ~AT_BACK) == 1;
        if (is_solution) node.open = 0;
        return is_solution;
    }

    static __device__ void load(int job, u32 (&row)[HALF + 1]) {
#pragma unroll
        for (int k = 0; k < HALF; k += 2) {
            const uint2 two = times[job * ROW + k / 2];
            row[k] = two.x, row[k + 1] = two.y;
        }
    }

    // Edges rise from machine to machine, so the end that gains no time stays as it is.
    static __device__ void extend(Node &node, int job) {
        const u32 moving = node.free & AT_BACK ? ~LOW : LOW;
        node.free &= ~(AT_BACK | Jobs(1) << job);
        u32 row[HALF + 1], time = 0;
        load(job, row);
#pragma unroll
        for (int k = 0; k < HALF; k++) {
            time = (k ? __vmaxu2(time, node.near[k]) : node.near[k]) + (row[k] & moving);
            node.near[k] = time;
            node.work[k] -= row[k];
        }
        time = swapped(time);
        if (MACHINES % 2) node.far[HALF - 1] = time;
#pragma unroll
        for (int k = MACHINES / 2 - 1; k >= 0; k--)
            node.far[k] = time = __vmaxu2(time, node.far[k]) + (row[k] & ~moving);
    }

    // Opens the end with the least product of its survivors and its lead.
    static __device__ void branch(Node &node) {
        Rests rests;
#pragma unroll
        for (int k = 0; k < HALF; k++) {
            rests.near[k] = node.work[k] + node.far[k];
            rests.far[k] = node.work[k] + node.near[k];
        }
        const Jobs hopeful = PAIRS && is_ruled_out(node, rests) ? 0 : node.free;
        Jobs front = 0, back = 0;
#pragma unroll
        for (int first = 0; first < JOBS; first += 32) {
            u32 waiting = hopeful >> first, at_front = waiting, at_back = waiting;
#pragma unroll 1
            while (waiting) {
                const int job = highest(waiting);
                const u32 bit = bit_of(job), lanes = screen(node, rests, first + job);
                waiting ^= bit;
                at_front += bit * signs<0, 0>(lanes);  // by -1 or 0
                at_back += bit * signs<1, 1>(lanes);
            }
            front |= Jobs(at_front) << first;
            back |= Jobs(at_back) << first;
        }
        constexpr int MIRROR = MACHINES - 1 - 3 * MACHINES / 4;
        const u32 lead = swapped(node.far[MIRROR]) - node.near[0] + BOTH;
        constexpr u32 BACK = DIAL ? NOTCHES + (DIAL < 0 ? -DIAL : 0) : 1;
        constexpr u32 FRONT = DIAL ? NOTCHES + (DIAL > 0 ? DIAL : 0) : 1;
        const bool at_back = BACK * (lead >> 16) * count(back) < FRONT * (lead & LOW) * count(front);
        node.open = at_back ? back : front;
        if (at_back) node.free |= AT_BACK;
    }

    // Sets SIGN in the lane of each end where the job cannot go next. The machines are taken from
    // both sides: from the first comes the time when the job can start, and from the last the need
    // from its start on. That makes two short chains, which read the same words.
    static __device__ u32 screen(const Node &node, const Rests &rests, int job) {
        u32 row[HALF + 1], time = node.near[0], need = rests.far[0];
        load(job, row);
        u32 early = time + rests.near[0], late = early;
#pragma unroll
        for (int k = 1; k < HALF; k++) {
            time = __viaddmax_u16x2(time, row[k - 1], node.near[k]);
            need = __viaddmax_u16x2(need, row[k], rests.far[k]);
            if (k < MACHINES / 2) {
                early = __viaddmax_u16x2(time, rests.near[k], early);  // evens out the units
                late |= need + node.far[k];
            }
        }
        if (MACHINES % 2 == 0) time += row[HALF - 1];
        return early | swapped(late | (need + swapped(time)));
    }

    // Whether a pair of machines brings the node itself to the cutoff.
    static __device__ bool is_ruled_out(const Node &node, const Rests &rests) {
        u32 *const column = room + threadIdx.x;
#pragma unroll
        for (int k = 0; k < HALF; k++) {
            column[k * BLOCK] = __byte_perm(node.near[k], node.far[k], 0x7610);
            column[(HALF + k) * BLOCK] = __byte_perm(rests.near[k], rests.far[k], 0x7610);
        }
        u32 longest[COUPLES ? COUPLES : 1] = {}, reached = 0;
#pragma unroll
        for (int rank = 0; rank < JOBS; rank++) {
#pragma unroll
            for (int couple = 0; couple < COUPLES; couple++) {
                const Step step = pairs.steps[rank][couple];
                const u32 is_free = signs<1, 3>(lifted(node.free, step.lifts[0]),
                                                lifted(node.free, step.lifts[1]));
                const u32 longer = __viaddmax_s16x2(longest[couple], step.surplus, step.way);
                longest[couple] = (longer & is_free) | (longest[couple] & ~is_free);
            }
        }
        const auto lane_at = [&](int place) {
            unsigned short lane;
            memcpy(&lane, __builtin_assume_aligned(reinterpret_cast<char *>(column) + place, 2), 2);
            return lane;
        };
#pragma unroll
        for (int pair = 0; pair < PAIRS; pair++)
            reached |= (longest[pair / 2] >> pair % 2 * 16) + lane_at(pairs.places[pair][0]) +
                       lane_at(pairs.places[pair][1]);
        return reached & SIGN;
    }
};

[[noreturn]] void refuse(const char *reason) {
    std::fprintf(stderr, "flowshop: %s\n", reason);
    std::exit(1);
}

int read_number(int least, int most) {
    int number;
    if (std::scanf("%d", &number) != 1) refuse("the input lacks a number");
    if (number < least || number > most) refuse("a number in the input is out of range");
    return number;
}

struct Shop {
    int elapsed[JOBS][MACHINES + 1];  // a job's time before each machine, and then its total

    int between(int job, int from, int to) const { return elapsed[job][to] - elapsed[job][from]; }
    int time(int job, int machine) const { return between(job, machine, machine + 1); }

    // No machine can start before some job has reached it.
    u32 shortest(int from, int to) const {
        int least = SIGN;
        for (int job = 0; job < JOBS; job++) least = std::min(least, between(job, from, to));
        return least;
    }
};

Shop read_shop() {
    Shop shop{};
    int by_job[JOBS] = {}, by_machine[MACHINES] = {};
    for (int job = 0; job < JOBS; job++)
        for (int k = 0; k < MACHINES; k++) {
            const int time = read_number(0, SIGN - 1);
            shop.elapsed[job][k + 1] = shop.elapsed[job][k] + time;
            by_job[job] = std::max(by_job[job], time);
            by_machine[k] = std::max(by_machine[k], time);
        }
    // Each operation on a critical path is the first there of its job or of its machine.
    const int longest = std::accumulate(by_job, by_job + JOBS, 0) +
                        std::accumulate(by_machine, by_machine + MACHINES, 0);
    if (longest >= int(SIGN)) refuse("a makespan might not fit 15 bits");
    return shop;
}

void tabulate(const Shop &shop, int cutoff, Instance &tables) {
    Schedule &root = tables.root;
    root.free = (Jobs(1) << JOBS) - 1;
    for (int k = 0; k < HALF; k++) {
        const int mirror = MACHINES - 1 - k;
        root.near[k] = shop.shortest(0, k) | shop.shortest(mirror + 1, MACHINES) << 16;
        root.far[k] = shop.shortest(k + 1, MACHINES) | shop.shortest(0, mirror) << 16;
        root.work[k] = (SIGN - cutoff) * BOTH;
        for (int job = 0; job < JOBS; job++) {
            uint2 &two = tables.times[job * ROW + k / 2];
            const u32 lanes = shop.time(job, k) | shop.time(job, mirror) << 16;
            (k % 2 ? two.y : two.x) = lanes;
            root.work[k] += lanes;
        }
    }
}

// The bytes from the top of a column of `room` to a machine's lane, among the rows from `first` on.
int place_of(int machine, int first) {
    const bool is_far = machine >= HALF;
    return (first + (is_far ? MACHINES - 1 - machine : machine)) * BLOCK * 4 + 2 * is_far;
}

// Johnson's rule with time lags (Mitten, 1959).
void tabulate_pair(const Shop &shop, int pair, int k, int l, Pairs &tables) {
    const auto key = [&](int job) {
        const int lead = shop.between(job, k, l), trail = shop.between(job, k + 1, l + 1);
        return lead < trail ? lead - int(SIGN) : int(SIGN) - trail;
    };
    int order[JOBS];
    std::iota(order, order + JOBS, 0);
    std::sort(order, order + JOBS, [&](int one, int other) { return key(one) > key(other); });
    for (int rank = 0; rank < JOBS; rank++) {
        const int job = order[rank], lane = pair % 2;
        Step &step = tables.steps[rank][pair / 2];
        step.lifts[lane] = JOBS < 32 ? 1u << (31 - job) : 63 - job;
        step.surplus |= ((shop.time(job, k) - shop.time(job, l)) & LOW) << 16 * lane;
        step.way |= shop.between(job, k, l) << 16 * lane;
    }
    tables.places[pair][0] = place_of(k, 0);
    tables.places[pair][1] = place_of(l, HALF);
}

int main(int count, char **arguments) {
    const int cutoff = read_number(0, SIGN);
    const Shop shop = read_shop();
    Instance tables{};
    Pairs chosen{};
    tabulate(shop, cutoff, tables);
    for (int pair = 0; pair < PAIRS; pair++) {
        const int k = read_number(0, MACHINES - 2), l = read_number(k + 1, MACHINES - 1);
        tabulate_pair(shop, pair, k, l, chosen);
    }
    CHECKED(cudaMemcpyToSymbol(instance, &tables, sizeof tables));
    CHECKED(cudaMemcpyToSymbol(pairs, &chosen, sizeof chosen));

    for (int repeats = count > 1 ? std::atoi(arguments[1]) : 1; repeats > 0; repeats--) {
        const Outcome outcome = search<FlowShop>();
        std::printf("%llu %llu %.6f %d %d\n", outcome.totals.solutions, outcome.totals.nodes,
                    outcome.seconds, outcome.explorers, outcome.rounds);
    }
}
