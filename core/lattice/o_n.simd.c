/* The O(N) model. A spin's pull is beta times the sum of its neighbours, plus the field. */
#include "core/lattice/sphere.h"

INLINE void pull_on(size_t n, const Geometry *geometry, float beta, float h, const float *field,
                    size_t site, Floats *pull) {
    sum_neighbours(n, geometry->neighbours, geometry->dimensions, field, site, pull);
    FOR_COMPONENTS(c, n) {
        pull[c] *= beta;
    }
    pull[0] += h;
}

INLINE void add_terms_of(size_t n, Geometry geometry, const float *field, Terms *terms) {
    Floats s[MAX_COMPONENTS], ahead[MAX_COMPONENTS];
    FOR_BLOCKS(block, geometry.volume) {
        Floats links = {0}, along_field = {0};
        for (size_t site = block.first; site < block.end; site++) {
            load_cell(n, field + block.lane, site, s);
            for (size_t mu = 0; mu < geometry.dimensions; mu++) {
                load_cell(n, field + block.lane, site_ahead(&geometry, site, mu), ahead);
                links += dot(n, s, ahead);
            }
            along_field += s[0];
        }
        add_to_lanes(&terms->term[0], block.lane, links);
        add_to_lanes(&terms->term[1], block.lane, along_field);
    }
}

INLINE void gradient_of(size_t n, Geometry geometry, float beta, float h, const float *field,
                        float *out) {
    Floats s[MAX_COMPONENTS], pull[MAX_COMPONENTS];
    FOR_BLOCKS(block, geometry.volume) {
        for (size_t site = block.first; site < block.end; site++) {
            load_cell(n, field + block.lane, site, s);
            pull_on(n, &geometry, beta, h, field + block.lane, site, pull);
            sphere_gradient(n, 1, s, pull);
            store_cell(n, out + block.lane, site, pull);
        }
    }
}

INLINE void pulls_of(size_t n, Geometry geometry, float beta, float h, const float *field,
                     float *out) {
    Floats pull[MAX_COMPONENTS];
    FOR_BLOCKS(block, geometry.volume) {
        for (size_t site = block.first; site < block.end; site++) {
            pull_on(n, &geometry, beta, h, field + block.lane, site, pull);
            store_cell(n, out + block.lane, site, pull);
        }
    }
}

INLINE void sweep_of(size_t n, Geometry geometry, float beta, float h, bool overrelax,
                     RandomLanes *random, float *field) {
    Generator generator = generator_load(random, 0);
    Floats s[MAX_COMPONENTS], pull[MAX_COMPONENTS];
    FOR_BLOCKS(block, geometry.volume) {
        for (size_t i = block.first; i < block.end; i++) {
            const size_t site = geometry.checkerboard[i];
            load_cell(n, field + block.lane, site, s);
            pull_on(n, &geometry, beta, h, field + block.lane, site, pull);
            sphere_update(n, overrelax, &generator, pull, s);
            store_cell(n, field + block.lane, site, s);
        }
    }
    generator_store(random, 0, &generator);
}

static void add_terms(const Lattice *lattice, const float *field, Terms *terms) {
    WITH_COMPONENTS(lattice->anatomy.colours, add_terms_of, lattice->geometry, field, terms);
}

static void gradient(const Lattice *lattice, const Coefficients *action, const float *field,
                     float *out) {
    WITH_COMPONENTS(lattice->anatomy.colours, gradient_of, lattice->geometry,
                    (float)-action->coefficient[0], (float)-action->coefficient[1], field, out);
}

static void sweep(const Lattice *lattice, const Coefficients *action, bool overrelax,
                  RandomLanes *random, float *field) {
    WITH_COMPONENTS(lattice->anatomy.colours, sweep_of, lattice->geometry,
                    (float)-action->coefficient[0], (float)-action->coefficient[1], overrelax,
                    random, field);
}

static void pulls(const Lattice *lattice, const Coefficients *action, const float *field,
                  float *out) {
    WITH_COMPONENTS(lattice->anatomy.colours, pulls_of, lattice->geometry,
                    (float)-action->coefficient[0], (float)-action->coefficient[1], field, out);
}

const TheoryKernels PER_ISA(o_n_kernels) = {add_terms, gradient, sweep, add_field_as_order, pulls};
