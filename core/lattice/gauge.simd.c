/* Wilson gauge theory, written once over the group. A link's pull J is the weighted sum of the
 * staples that run from its start to its end, so that its action is -U.J, component by component.
 */
#include "core/lattice/groups.h"

#define WITH_GROUP(lattice, function, ...)                          \
    ((lattice)->anatomy.colours == 1   ? function(U1, __VA_ARGS__)  \
     : (lattice)->anatomy.colours == 2 ? function(SU2, __VA_ARGS__) \
                                       : function(SU3, __VA_ARGS__))

typedef struct {
    size_t site, direction;
    Form form;
} Link;

enum { STRIDE = LANES / WIDTH }; /* between a link's components, in vectors */

INLINE const Floats *link_at(size_t n, const Geometry *geometry, const float *field, Link link) {
    return (const Floats *)(field +
                            (link.site * geometry->dimensions + link.direction) * n * LANES);
}

INLINE void load_link(size_t n, const Geometry *geometry, const float *field, Link link,
                      Floats *value) {
    UNROLL FOR_COMPONENTS(c, n) {
        value[c] = link_at(n, geometry, field, link)[c * STRIDE];
    }
}

/* Three SU(3) matrices do not fit the registers, so two rows go through the links in memory. */
INLINE void multiply_three(size_t n, const Geometry *geometry, const float *field, Link first,
                           Link second, Link third, Floats *out) {
    Floats a[6], b[6], both[6];
    if (n == SU3) {
        UNROLL for (size_t i = 0; i < 2; i++) {
            su3_get_row(a, link_at(n, geometry, field, first), STRIDE, first.form, i);
            su3_row_times(both, a, link_at(n, geometry, field, second), STRIDE, second.form);
            su3_row_times(out + 6 * i, both, link_at(n, geometry, field, third), STRIDE,
                          third.form);
            __asm__("" ::: "memory"); /* loading again is cheaper than spilling */
        }
        su3_complete(out);
        return;
    }
    load_link(n, geometry, field, first, a);
    load_link(n, geometry, field, second, b);
    group_multiply(n, both, a, first.form, b, second.form);
    load_link(n, geometry, field, third, b);
    group_multiply(n, out, both, PLAIN, b, third.form);
}

INLINE void upper_staple(size_t n, const Geometry *geometry, const float *field, size_t site,
                         size_t mu, size_t nu, Floats *staple) {
    multiply_three(n, geometry, field, (Link){site, nu}, (Link){site_ahead(geometry, site, nu), mu},
                   (Link){site_ahead(geometry, site, mu), nu, ADJOINT}, staple);
}

/* `strength` is of a plaquette off the defect, and on it. */
INLINE void pull_on(size_t n, const Geometry *geometry, const float strength[2], const float *field,
                    size_t site, size_t mu, Floats *pull) {
    UNROLL FOR_COMPONENTS(c, n) {
        pull[c] = (Floats){0};
    }
    for (size_t nu = 0; nu < geometry->dimensions; nu++) {
        if (nu == mu)
            continue;
        const size_t below = site_behind(geometry, site, nu);
        const float upper = strength[plaquette_on_defect(geometry, site, mu, nu)],
                    lower = strength[plaquette_on_defect(geometry, below, mu, nu)];
        Floats staple[SU3];
        upper_staple(n, geometry, field, site, mu, nu, staple);
        UNROLL FOR_COMPONENTS(c, n) {
            pull[c] += upper * staple[c];
        }
        multiply_three(n, geometry, field, (Link){below, nu, ADJOINT}, (Link){below, mu},
                       (Link){site_ahead(geometry, below, mu), nu}, staple);
        UNROLL FOR_COMPONENTS(c, n) {
            pull[c] += lower * staple[c];
        }
    }
}

INLINE void add_terms_of(size_t n, Geometry geometry, const float *field, Terms *terms) {
    FOR_BLOCKS(block, geometry.volume) {
        Floats sums[2] = {0}, u[SU3], staple[SU3];
        for (size_t site = block.first; site < block.end; site++)
            for (size_t mu = 0; mu < geometry.dimensions; mu++)
                for (size_t nu = mu + 1; nu < geometry.dimensions; nu++) {
                    upper_staple(n, &geometry, field + block.lane, site, mu, nu, staple);
                    load_link(n, &geometry, field + block.lane, (Link){site, mu}, u);
                    sums[plaquette_on_defect(&geometry, site, mu, nu)] += dot(n, u, staple);
                }
        for (size_t t = 0; t < 2; t++)
            add_to_lanes(&terms->term[t], block.lane, n == SU3 ? sums[t] / 3 : sums[t]);
    }
}

/* Updates the field if there is a generator, and otherwise writes the gradient. */
INLINE void visit_links(size_t n, Geometry geometry, const Coefficients *action, float *field,
                        float *out, bool overrelax, Generator *generator) {
    const float strength[2] = {(float)-action->coefficient[0] * trace_scale(n),
                               (float)-action->coefficient[1] * trace_scale(n)};
    FOR_BLOCKS(block, geometry.volume) {
        for (size_t mu = 0; mu < geometry.dimensions; mu++)
            for (size_t site = block.first; site < block.end; site++) {
                const size_t link = site * geometry.dimensions + mu;
                Floats u[SU3], pull[SU3], tangent[SU3_GENERATORS];
                pull_on(n, &geometry, strength, field + block.lane, site, mu, pull);
                load_link(n, &geometry, field + block.lane, (Link){site, mu}, u);
                if (!generator && n == SU3) {
                    su3_gradient(u, pull, tangent);
                    store_cell(SU3_GENERATORS, out + block.lane, link, tangent);
                } else if (!generator) {
                    sphere_gradient(n, n == SU2 ? 2 : 1, u, pull);
                    store_cell(n, out + block.lane, link, pull);
                } else {
                    if (n == SU3)
                        su3_update(overrelax, generator, pull, u);
                    else
                        sphere_update(n, overrelax, generator, pull, u);
                    store_cell(n, field + block.lane, link, u);
                }
            }
    }
}

INLINE void pulls_of(size_t n, Geometry geometry, const Coefficients *action, const float *field,
                     float *out) {
    const float strength[2] = {(float)-action->coefficient[0] * trace_scale(n),
                               (float)-action->coefficient[1] * trace_scale(n)};
    FOR_BLOCKS(block, geometry.volume) {
        for (size_t site = block.first; site < block.end; site++)
            for (size_t mu = 0; mu < geometry.dimensions; mu++) {
                Floats pull[SU3];
                pull_on(n, &geometry, strength, field + block.lane, site, mu, pull);
                store_cell(n, out + block.lane, site * geometry.dimensions + mu, pull);
            }
    }
}

/* tr / N of the links through all times, from each of the sites. */
INLINE void add_polyakov_loops(size_t n, Geometry geometry, const float *field,
                               const uint32_t *sites, size_t count, float *sums) {
    const size_t time = geometry.dimensions - 1;
    FOR_BLOCKS(block, count) {
        for (size_t i = block.first; i < block.end; i++) {
            Floats loop[SU3], u[SU3], longer[SU3];
            load_link(n, &geometry, field + block.lane, (Link){sites[i], time}, loop);
            for (size_t t = 1; t < geometry.extent[time]; t++) {
                load_link(n, &geometry, field + block.lane, (Link){sites[i] + t, time}, u);
                group_multiply(n, longer, loop, PLAIN, u, PLAIN);
                memcpy(loop, longer, n * sizeof *loop);
            }
            for (size_t part = 0; part < (n == SU2 ? 1 : 2); part++)
                add_to(sums + part * LANES + block.lane,
                       n == SU3 ? (loop[part] + loop[8 + part] + loop[16 + part]) / 3 : loop[part]);
        }
    }
}

static void add_terms(const Lattice *lattice, const float *field, Terms *terms) {
    WITH_GROUP(lattice, add_terms_of, lattice->geometry, field, terms);
}

static void gradient(const Lattice *lattice, const Coefficients *action, const float *field,
                     float *out) {
    WITH_GROUP(lattice, visit_links, lattice->geometry, action, (float *)field, out, false, NULL);
}

static void sweep(const Lattice *lattice, const Coefficients *action, bool overrelax,
                  RandomLanes *random, float *field) {
    Generator generator = generator_load(random, 0);
    WITH_GROUP(lattice, visit_links, lattice->geometry, action, field, NULL, overrelax, &generator);
    generator_store(random, 0, &generator);
}

static void add_order(const Lattice *lattice, const float *field, const uint32_t *sites,
                      size_t count, float *sums) {
    WITH_GROUP(lattice, add_polyakov_loops, lattice->geometry, field, sites, count, sums);
}

static void pulls(const Lattice *lattice, const Coefficients *action, const float *field,
                  float *out) {
    WITH_GROUP(lattice, pulls_of, lattice->geometry, action, field, out);
}

const TheoryKernels PER_ISA(gauge_kernels) = {add_terms, gradient, sweep, add_order, pulls};
