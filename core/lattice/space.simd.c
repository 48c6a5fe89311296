/* Motion in the field spaces, and sums over whole fields. */
#include "core/lattice/groups.h"

INLINE Floats push_at(const Motion *motion, size_t i) {
    const Floats push =
        motion->gradient ? motion->gradient_scale * load(motion->gradient + i) : (Floats){0};
    return motion->drift ? push + load(motion->drift + i) : push;
}

/* |v|^2 - |v - p|^2, in a form that cancels no large numbers. */
INLINE Floats gain_of(Floats velocity, Floats push) {
    return push * (2 * velocity - push);
}

INLINE void move_cells(size_t n, SpaceKind kind, float radius, size_t cells, const Motion *given) {
    const Motion motion = *given;
    ASSUME(n > 0);
    const size_t tangents = kind == SPACE_SU3 ? SU3_GENERATORS : n;
    Floats x[MAX_COMPONENTS], v[MAX_COMPONENTS];
    const float inertia = motion.random ? motion.noise : 1;
    Generator generator = motion.random ? generator_load(motion.random, 0) : (Generator){0};
    FOR_BLOCKS(block, cells) {
        float *field = motion.field + block.lane, *velocity = motion.velocity + block.lane;
        if (motion.random)
            fill_with_gaussians(&generator, velocity + block.first * tangents * LANES, LANES,
                                (block.end - block.first) * tangents);
        Floats gain = {0};
        for (size_t cell = block.first; cell < block.end; cell++) {
            Floats cell_gain = {0};
            load_cell(n, field, cell, x);
            load_cell(tangents, velocity, cell, v);
            if (kind == SPACE_SPHERE)
                sphere_project(n, x, v);
            FOR_COMPONENTS(c, tangents) {
                const Floats push = push_at(&motion, (cell * tangents + c) * LANES + block.lane);
                v[c] = inertia * v[c] + push;
                cell_gain += gain_of(v[c], push);
            }
            gain += cell_gain;
            if (motion.time != 0) {
                if (kind == SPACE_LINE)
                    x[0] += motion.time * v[0];
                else if (kind == SPACE_SPHERE)
                    sphere_advance(n, motion.time / radius, x, v);
                else
                    su3_advance(motion.time, x, v);
                store_cell(n, field, cell, x);
            }
            store_cell(tangents, velocity, cell, v);
        }
        if (motion.gain)
            add_to_lanes(motion.gain, block.lane, gain);
    }
    if (motion.random)
        generator_store(motion.random, 0, &generator);
}

static void move(const Space *space, size_t cells, const Motion *motion) {
    if (space->kind == SPACE_LINE)
        move_cells(1, SPACE_LINE, 0, cells, motion);
    else if (space->kind == SPACE_SU3)
        move_cells(SU3, SPACE_SU3, 0, cells, motion);
    else
        WITH_COMPONENTS(space->components, move_cells, SPACE_SPHERE, space->radius, cells, motion);
}

static void add_gain(const Motion *given, size_t count, PerLane *sum) {
    const Motion motion = *given;
    FOR_BLOCKS(block, count) {
        Floats gain = {0};
        for (size_t i = block.first * LANES + block.lane; i < block.end * LANES; i += LANES)
            gain += gain_of(load(motion.velocity + i), push_at(&motion, i));
        add_to_lanes(sum, block.lane, gain);
    }
}

static void add_squares(const float *values, size_t count, PerLane *sum) {
    FOR_BLOCKS(block, count) {
        Floats squares = {0};
        for (size_t i = block.first * LANES + block.lane; i < block.end * LANES; i += LANES)
            squares += load(values + i) * load(values + i);
        add_to_lanes(sum, block.lane, squares);
    }
}

static void transfer(float *a, float *b, size_t count, const bool chosen[LANES], bool exchange) {
    Mask masks[LANES / WIDTH];
    for (size_t lane = 0; lane < LANES; lane++)
        masks[lane / WIDTH][lane % WIDTH] = -chosen[lane];
    for (size_t i = 0; i < count * LANES; i += WIDTH) {
        const Mask where = masks[i % LANES / WIDTH];
        const Floats first = load(a + i), second = load(b + i);
        store(a + i, choose(where, second, first));
        if (exchange)
            store(b + i, choose(where, first, second));
    }
}

const SpaceKernels PER_ISA(space_kernels) = {move, add_gain, add_squares, transfer};
