/* The CP^(N-1) model. The field holds every z, as n = 2 N real numbers, and then every link. */
#include "core/lattice/groups.h"

typedef struct {
    Geometry geometry;
    size_t n, links; /* `links` is where those begin, in floats */
    float bulk, defect, h;
} Model;

INLINE Model model_of(const Lattice *lattice, const Coefficients *action) {
    const size_t n = lattice->anatomy.space[0].components;
    const double *c = action->coefficient;
    return (Model){
        lattice->geometry, n,           lattice->geometry.volume * n * LANES, (float)-c[0],
        (float)-c[1],      (float)-c[2]};
}

INLINE float strength(const Model *model, size_t site, size_t mu) {
    return link_on_defect(&model->geometry, site, mu) ? model->defect : model->bulk;
}

INLINE size_t link_cell(const Model *model, size_t site, size_t mu) {
    return site * model->geometry.dimensions + mu;
}

/* Without the external field, which is not linear in z. */
INLINE void pull_on_spin(const Model *model, const float *field, size_t site, Floats *pull) {
    const size_t n = model->n;
    for (size_t mu = 0; mu < model->geometry.dimensions; mu++) {
        const size_t ahead = site_ahead(&model->geometry, site, mu),
                     behind = site_behind(&model->geometry, site, mu);
        Floats outgoing[U1], incoming[U1];
        load_cell(U1, field + model->links, link_cell(model, site, mu), outgoing);
        load_cell(U1, field + model->links, link_cell(model, behind, mu), incoming);
        FOR_COMPONENTS(c, U1) {
            outgoing[c] *= strength(model, site, mu);
            incoming[c] *= strength(model, behind, mu);
        }
        for (size_t c = 0; c < n; c += 2) {
            Floats z[2], sum[2] = {mu ? pull[c] : (Floats){0}, mu ? pull[c + 1] : (Floats){0}};
            load_cell(2, field, (ahead * n + c) / 2, z);
            add_complex_product(sum, 1, outgoing, ADJOINT, z, PLAIN);
            load_cell(2, field, (behind * n + c) / 2, z);
            add_complex_product(sum, 1, incoming, PLAIN, z, PLAIN);
            pull[c] = sum[0];
            pull[c + 1] = sum[1];
        }
    }
}

/* scale * z(x)^+ z(x + mu) */
INLINE void pull_on_link(const Model *model, const float *field, size_t site, size_t mu,
                         float scale, Floats *pull) {
    const size_t n = model->n, ahead = site_ahead(&model->geometry, site, mu);
    Floats direct[2] = {0}, crossed[2] = {0};
    for (size_t c = 0; c < n; c += 2) {
        Floats here[2], there[2];
        load_cell(2, field, (site * n + c) / 2, here);
        load_cell(2, field, (ahead * n + c) / 2, there);
        FOR_COMPONENTS(part, 2) {
            direct[part] += here[part] * there[part];
            crossed[part] += here[part] * there[1 - part];
        }
    }
    pull[0] = scale * (direct[0] + direct[1]);
    pull[1] = scale * (crossed[0] - crossed[1]);
}

static void add_terms(const Lattice *lattice, const float *field, Terms *terms) {
    const Model model = model_of(lattice, &(Coefficients){0});
    FOR_BLOCKS(block, model.geometry.volume) {
        const float *at = field + block.lane;
        Floats sums[3] = {0}, pull[U1], u[U1], z[2];
        for (size_t site = block.first; site < block.end; site++) {
            for (size_t mu = 0; mu < model.geometry.dimensions; mu++) {
                pull_on_link(&model, at, site, mu, 1, pull);
                load_cell(U1, at + model.links, link_cell(&model, site, mu), u);
                sums[link_on_defect(&model.geometry, site, mu)] += dot(U1, u, pull);
            }
            load_cell(2, at, site * model.n / 2, z);
            sums[2] += dot(2, z, z);
        }
        for (size_t t = 0; t < 3; t++)
            add_to_lanes(&terms->term[t], block.lane, sums[t]);
    }
}

static void gradient(const Lattice *lattice, const Coefficients *action, const float *field,
                     float *out) {
    const Model model = model_of(lattice, action);
    Floats z[MAX_COMPONENTS] = {0}, pull[MAX_COMPONENTS] = {0}, u[U1], link_pull[U1];
    FOR_BLOCKS(block, model.geometry.volume) {
        const float *at = field + block.lane;

        for (size_t site = block.first; site < block.end; site++) {
            load_cell(model.n, at, site, z);
            pull_on_spin(&model, at, site, pull);
            FOR_COMPONENTS(c, 2) {
                pull[c] += 2 * model.h * z[c];
            }
            sphere_gradient(model.n, 1, z, pull);
            store_cell(model.n, out + block.lane, site, pull);
            for (size_t mu = 0; mu < model.geometry.dimensions; mu++) {
                const size_t link = link_cell(&model, site, mu);
                load_cell(U1, at + model.links, link, u);
                pull_on_link(&model, at, site, mu, strength(&model, site, mu), link_pull);
                sphere_gradient(U1, 1, u, link_pull);
                store_cell(U1, out + block.lane + model.links, link, link_pull);
            }
        }
    }
}

/* The external field enters through a Metropolis test of the update without it. The last two
 * arguments are room to work in. */
INLINE void update_spin(const Model *model, bool overrelax, Generator *generator, float *field,
                        size_t site, Floats *z, Floats *pull) {
    ASSUME(model->n >= 4 && model->geometry.dimensions > 0);
    load_cell(model->n, field, site, z);
    const Floats aligned = dot(2, z, z);
    pull_on_spin(model, field, site, pull);
    sphere_update(model->n, overrelax, generator, pull, z);
    if (model->h != 0) {
        const Mask taken = draw_acceptance(generator, model->h * (aligned - dot(2, z, z)));
        FOR_COMPONENTS(c, model->n) {
            z[c] = choose(taken, z[c], load(field + (site * model->n + c) * LANES));
        }
    }
    store_cell(model->n, field, site, z);
}

static void sweep(const Lattice *lattice, const Coefficients *action, bool overrelax,
                  RandomLanes *random, float *field) {
    const Model model = model_of(lattice, action);
    Generator generator = generator_load(random, 0);
    Floats z[MAX_COMPONENTS], spin_pull[MAX_COMPONENTS];
    FOR_BLOCKS(block, model.geometry.volume) {
        float *at = field + block.lane;
        for (size_t site = block.first; site < block.end; site++)
            update_spin(&model, overrelax, &generator, at, site, z, spin_pull);
        for (size_t site = block.first; site < block.end; site++)
            for (size_t mu = 0; mu < model.geometry.dimensions; mu++) {
                Floats u[U1], pull[U1];
                load_cell(U1, at + model.links, link_cell(&model, site, mu), u);
                pull_on_link(&model, at, site, mu, strength(&model, site, mu), pull);
                sphere_update(U1, overrelax, &generator, pull, u);
                store_cell(U1, at + model.links, link_cell(&model, site, mu), u);
            }
    }
    generator_store(random, 0, &generator);
}

/* Entry (i, i) is |z_i|^2 - 1 / N. For i < j, (i, j) and (j, i) are the real and imaginary parts of
 * sqrt(2) z_i z_j^*, so that the squares sum to the matrix's tr P^2. */
static void add_order(const Lattice *lattice, const float *field, const uint32_t *sites,
                      size_t count, float *sums) {
    const size_t colours = lattice->anatomy.colours;
    FOR_BLOCKS(block, count) {
        for (size_t i = 0; i < colours; i++)
            for (size_t j = i; j < colours; j++) {
                Floats sum[2] = {0}, a[2], b[2];
                for (size_t s = block.first; s < block.end; s++) {
                    load_cell(2, field + block.lane, sites[s] * colours + i, a);
                    load_cell(2, field + block.lane, sites[s] * colours + j, b);
                    add_complex_product(sum, 1, a, PLAIN, b, ADJOINT);
                }
                float *real = sums + (i * colours + j) * LANES + block.lane;
                if (i == j) {
                    add_to(real, sum[0] - (float)(block.end - block.first) / (float)colours);
                    continue;
                }
                add_to(real, (float)M_SQRT2 * sum[0]);
                add_to(sums + (j * colours + i) * LANES + block.lane, (float)M_SQRT2 * sum[1]);
            }
    }
}

static void pulls(const Lattice *lattice, const Coefficients *action, const float *field,
                  float *out) {
    const Model model = model_of(lattice, action);
    Floats pull[MAX_COMPONENTS] = {0};
    FOR_BLOCKS(block, model.geometry.volume) {
        for (size_t site = block.first; site < block.end; site++) {
            pull_on_spin(&model, field + block.lane, site, pull);
            store_cell(model.n, out + block.lane, site, pull);
            for (size_t mu = 0; mu < model.geometry.dimensions; mu++) {
                pull_on_link(&model, field + block.lane, site, mu, strength(&model, site, mu),
                             pull);
                store_cell(U1, out + block.lane + model.links, link_cell(&model, site, mu), pull);
            }
        }
    }
}

const TheoryKernels PER_ISA(cp_n_kernels) = {add_terms, gradient, sweep, add_order, pulls};
