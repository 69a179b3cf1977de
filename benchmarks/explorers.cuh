// The GPU search of secateur in CUDA C, for any problem, as a baseline: one depth-first explorer a
// thread (exact/explorer.py), rounds and stealing (exact/rounds.py, exact/stealing.py), and the
// host's pace (runtime/gpu.py). It counts nodes and solutions under a limit that never moves, so it
// keeps no paths and ranks no children. A problem is a struct with:
//
//   ROWS                  the most frames on a stack: the number of positions
//   RESIDENT              the blocks whose registers must fit a multiprocessor, or 0 for any number
//   Node                  a subproblem, whose member `open` (u32 or u64) has its untried children
//   prepare()             called by every thread of a block first, to fill shared memory
//   root(node)            makes the root, with its children
//   descend(node, child)  turns a node into its child, with that one's children. Leaves are not
//                         opened: it returns the number of solutions that they stand for
//   depth(node)           the positions that are filled
//
// The functions are static and run on the device.

#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>

using u32 = unsigned;
using u64 = unsigned long long;

#define CHECKED(call)                                                        \
    do {                                                                     \
        if (cudaError_t status = (call)) {                                   \
            std::fprintf(stderr, #call ": %s\n", cudaGetErrorString(status)); \
            std::exit(1);                                                    \
        }                                                                    \
    } while (false)

constexpr int BLOCK = 128;  // threads
constexpr int POLL = 8;     // steps between looks at the trigger
constexpr int NO_OFFER = 1 << 30;
constexpr double LONGEST_ROUND = 0.02;  // seconds

struct alignas(16) Explorer {
    int bottom, top;  // its frames
    int offer;        // the depth that it could give work from
    u64 nodes, solutions;
};

struct Round {
    int idle, taken, favoured;
};

struct Totals {
    u64 nodes, solutions;
};

struct Outcome {
    Totals totals;
    double seconds;
    int explorers, rounds;
};

template <class Problem>
struct Bank {
    int count;
    Explorer *explorers;
    typename Problem::Node *frames;  // ROWS for each explorer, in one piece
    int *idle;                       // the explorers that have run dry
    Round *round;
};

__device__ inline int highest(u32 bits) { return 31 - __clz(bits); }
__device__ inline int highest(u64 bits) { return 63 - __clzll(bits); }

// The unit for logic is the busy one, so products stand in for shifts where they can. The compiler
// would turn one with `1 << place` back into a shift.
__device__ inline u32 bit_of(int place) {
    u32 bit;
    asm("bmsk.clamp.b32 %0, %1, 1;" : "=r"(bit) : "r"(place));
    return bit;
}

template <class Problem>
__device__ void ran_dry(const Bank<Problem> &bank, int index) {
    bank.idle[atomicAdd(&bank.round->idle, 1)] = index;
}

template <class Problem>
__global__ void start(Bank<Problem> bank) {
    Problem::prepare();
    if (threadIdx.x == 0) {
        Problem::root(bank.frames[0]);
        bank.explorers[0].top = bank.frames[0].open != 0;
        bank.explorers[0].nodes = 1;
    }
}

// The deepest node stays in registers, and gets a frame only if the search has to come back to it.
template <class Problem>
__global__ void __launch_bounds__(BLOCK, Problem::RESIDENT)
explore(Bank<Problem> bank, int polls, int trigger) {
    using Node = typename Problem::Node;
    using Mask = decltype(Node::open);
    Problem::prepare();
    const int index = blockIdx.x * BLOCK + threadIdx.x;
    if (index >= bank.count) return;
    Explorer &explorer = bank.explorers[index];
    Node *const frames = bank.frames;
    const u32 base = index * Problem::ROWS, bottom = base + explorer.bottom;
    u32 top = base + explorer.top;
    if (top == bottom) {
        explorer.offer = NO_OFFER;
        ran_dry(bank, index);
        return;
    }

    Node node{};
    u32 nodes = 0, solutions = 0;
    for (; polls > 0; polls--) {
#pragma unroll 1
        for (int step = 0; step < POLL; step++) {
            const bool in_hand = node.open != 0;
            if (!in_hand && top == bottom) break;
            if (!in_hand) node = frames[--top];
            const int child = highest(node.open);
            node.open ^= Mask(1) << child;
            if (node.open) {
                if (in_hand)
                    frames[top] = node;
                else
                    frames[top].open = node.open;
                top++;
            }
            solutions += Problem::descend(node, child);
            nodes++;
        }
        // A thread that left the loop to say it is dry would say so only when its warp follows.
        const bool is_dry = !node.open && top == bottom;
        if (is_dry) ran_dry(bank, index);
        if (*static_cast<volatile int *>(&bank.round->idle) >= trigger || is_dry) break;
    }
    if (node.open) frames[top++] = node;

    int offer = NO_OFFER;
    if (top > bottom) {
        const Mask open = frames[bottom].open;
        if (top > bottom + 1 || open & (open - 1)) offer = Problem::depth(frames[bottom]);
    }
    explorer.top = top - base;
    explorer.offer = offer;
    explorer.nodes += nodes;
    explorer.solutions += solutions;
}

// Idle explorers each get every other child of someone's shallowest frame: from the favoured depths
// or, in a second launch, from the others. Offers date from `explore`, so no thief is a victim.
template <class Problem>
__global__ void share(Bank<Problem> bank, int favoured_depth, bool favoured) {
    const int index = blockIdx.x * BLOCK + threadIdx.x;
    if (index >= bank.count) return;
    Explorer &victim = bank.explorers[index];
    if (victim.offer == NO_OFFER || (victim.offer <= favoured_depth) != favoured) return;
    Round &round = *bank.round;
    if (favoured) atomicAdd(&round.favoured, 1);
    if (*static_cast<volatile int *>(&round.taken) >= round.idle) return;
    const int slot = atomicAdd(&round.taken, 1);
    if (slot >= round.idle) return;

    const int thief = bank.idle[slot];
    auto &frame = bank.frames[size_t(index) * Problem::ROWS + victim.bottom];
    auto gift = frame;
    gift.open = 0;
    for (auto rest = frame.open; rest; rest &= rest - 1) {
        gift.open |= rest & -rest;
        rest &= rest - 1;
    }
    frame.open ^= gift.open;
    victim.bottom += !frame.open;  // a frame's index never exceeds its depth, so there is room
    bank.frames[size_t(thief) * Problem::ROWS] = gift;
    bank.explorers[thief].bottom = 0;
    bank.explorers[thief].top = 1;
}

template <class Problem>
__global__ void add_up(Bank<Problem> bank, Totals *totals) {
    Totals own{};
    for (int index = blockIdx.x * BLOCK + threadIdx.x; index < bank.count;
         index += gridDim.x * BLOCK) {
        own.nodes += bank.explorers[index].nodes;
        own.solutions += bank.explorers[index].solutions;
    }
    atomicAdd(&totals->nodes, own.nodes);
    atomicAdd(&totals->solutions, own.solutions);
}

// When a round ends, and who gives work first. `Pace` in runtime/gpu.py has the reasons.
struct Pace {
    int explorers, rows;
    int polls = 1, trigger = explorers, favoured_depth = 0, still_idle = explorers;
    double pause = INFINITY, share = 1.0 / 16;

    void update(double seconds, const Round &round) {
        const bool fired = round.idle >= trigger;
        pause = std::min(pause, seconds);
        const double rate = std::max(0, round.idle - still_idle) / (explorers * seconds + 1e-9);
        share += (std::clamp(std::sqrt(2 * pause * rate), 1.0 / 512, 1.0 / 4) - share) / 4;
        still_idle = round.idle - std::min(round.idle, round.taken);
        trigger = std::min(explorers, still_idle + int(std::ceil(share * explorers)));

        const bool is_scarce = still_idle > explorers / 8;
        const double longest = is_scarce ? std::min(LONGEST_ROUND, 3 * pause) : LONGEST_ROUND;
        if (seconds > longest)
            polls = std::max(1, polls / 2);
        else if (seconds < longest / 2 && !fired)
            polls = std::min(2 * polls, (1 << 20) / POLL);

        if (round.favoured < round.idle)
            favoured_depth = std::min(favoured_depth + 1, rows);
        else if (round.favoured > 2 * round.idle)
            favoured_depth = std::max(favoured_depth - 1, 0);
    }
};

template <class Item>
Item *zeros_on_device(size_t count) {
    Item *items;
    CHECKED(cudaMalloc(&items, count * sizeof(Item)));
    CHECKED(cudaMemset(items, 0, count * sizeof(Item)));
    return items;
}

// The whole tree, by as many explorers as the card runs at once. The time leaves out allocation.
template <class Problem>
Outcome search() {
    using Clock = std::chrono::steady_clock;
    using Seconds = std::chrono::duration<double>;
    int multiprocessors, resident;
    CHECKED(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    CHECKED(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, explore<Problem>, BLOCK, 0));
    const int blocks = multiprocessors * resident, count = blocks * BLOCK;
    const Bank<Problem> bank{
        count,
        zeros_on_device<Explorer>(count),
        zeros_on_device<typename Problem::Node>(size_t(count) * Problem::ROWS),
        zeros_on_device<int>(count),
        zeros_on_device<Round>(1),
    };
    Totals *totals = zeros_on_device<Totals>(1);
    Round *round;
    CHECKED(cudaMallocHost(&round, sizeof(Round)));
    CHECKED(cudaDeviceSynchronize());

    Outcome outcome{{}, 0, count, 0};
    Pace pace{count, Problem::ROWS};
    const auto began = Clock::now();
    auto now = began;
    start<<<1, BLOCK>>>(bank);
    do {
        CHECKED(cudaMemsetAsync(bank.round, 0, sizeof(Round)));
        explore<<<blocks, BLOCK>>>(bank, pace.polls, pace.trigger);
        share<<<blocks, BLOCK>>>(bank, pace.favoured_depth, true);
        share<<<blocks, BLOCK>>>(bank, pace.favoured_depth, false);
        CHECKED(cudaGetLastError());
        CHECKED(cudaMemcpy(round, bank.round, sizeof(Round), cudaMemcpyDeviceToHost));
        const auto started = now;
        now = Clock::now();
        pace.update(Seconds(now - started).count(), *round);
        outcome.rounds++;
    } while (round->idle < count);
    add_up<<<multiprocessors, BLOCK>>>(bank, totals);
    CHECKED(cudaMemcpy(&outcome.totals, totals, sizeof(Totals), cudaMemcpyDeviceToHost));
    outcome.seconds = Seconds(Clock::now() - began).count();

    CHECKED(cudaFreeHost(round));
    void *const allocated[] = {bank.explorers, bank.frames, bank.idle, bank.round, totals};
    for (void *memory : allocated) CHECKED(cudaFree(memory));
    return outcome;
}
