/* The scalar field. One site's action is A phi^2 - B phi + lambda phi^4, with A = 2 D + m2 and
 * B = h + twice the sum of the neighbours. */
#include "core/lattice/cells.h"

enum { MOST_NEWTON_STEPS = 40, MOST_PROPOSAL_PAIRS = 8 };

typedef struct {
    const uint32_t *neighbours;
    size_t dimensions;
    float quadratic, lambda, h;
} Site;

INLINE Site site_action(const Lattice *lattice, const Coefficients *action) {
    const Geometry *geometry = &lattice->geometry;
    const double *c = action->coefficient;
    return (Site){geometry->neighbours, geometry->dimensions,
                  (float)(c[0] + 2 * (double)geometry->dimensions), (float)c[1], (float)-c[2]};
}

INLINE Floats pull_on(const Site *local, const float *field, size_t site) {
    Floats near;
    sum_neighbours(1, local->neighbours, local->dimensions, field, site, &near);
    return 2 * near + local->h;
}

static void add_terms(const Lattice *lattice, const float *field, Terms *terms) {
    const Geometry geometry = lattice->geometry;
    FOR_BLOCKS(block, geometry.volume) {
        const float *at = field + block.lane;
        Floats sums[MAX_TERMS] = {0};
        for (size_t site = block.first; site < block.end; site++) {
            const Floats phi = load(at + site * LANES), phi2 = phi * phi;
            Floats kinetic = {0};
            for (size_t mu = 0; mu < geometry.dimensions; mu++) {
                const Floats slope = load(at + site_ahead(&geometry, site, mu) * LANES) - phi;
                kinetic += slope * slope;
            }
            sums[0] += phi2;
            sums[1] += phi2 * phi2;
            sums[2] += phi;
            sums[3] += kinetic;
        }
        UNROLL for (size_t t = 0; t < MAX_TERMS; t++) {
            add_to_lanes(&terms->term[t], block.lane, sums[t]);
        }
    }
}

static void gradient(const Lattice *lattice, const Coefficients *action, const float *field,
                     float *out) {
    const Site local = site_action(lattice, action);
    const size_t volume = lattice->geometry.volume;
    for (size_t site = 0; site < volume; site++)
        for (size_t lane = 0; lane < LANES; lane += WIDTH) {
            const Floats phi = load(field + site * LANES + lane);
            store(out + site * LANES + lane,
                  phi * (2 * local.quadratic + 4 * local.lambda * phi * phi) -
                      pull_on(&local, field + lane, site));
        }
}

/* For any c, the site's weight is a Gaussian with A + 2 lambda c in place of A, times
 * exp(-lambda (phi^2 - c)^2). The best c is that Gaussian's own <phi^2>. */
typedef struct {
    Floats mean, width, centre;
} Envelope;

/* Newton's method rises to the best c from `least`, which is the best for B = 0. */
INLINE Envelope find_envelope(const Site *local, float least, Floats pull) {
    Floats centre = splat(least), variance;
    for (int step = 0;; step++) {
        variance = 0.5f / (local->quadratic + 2 * local->lambda * centre);
        const Floats mean = pull * variance, mean2 = mean * mean;
        const Floats rise = (variance + mean2 - centre) /
                            (1 + 4 * local->lambda * variance * (variance + 2 * mean2));
        if (step == MOST_NEWTON_STEPS ||
            (step && !any_lane(local->lambda * rise * (variance + rise) > 0.01f)))
            return (Envelope){mean, vector_sqrt(variance), centre};
        centre += rise;
    }
}

INLINE Floats excess(const Site *local, const Envelope *envelope, Floats phi) {
    const Floats offset = phi * phi - envelope->centre;
    return local->lambda * offset * offset;
}

/* Where every proposal fails the site stays as it is. That is exact, because the chance of failing
 * does not depend on the site's value. */
INLINE Floats quartic_heat_bath(const Site *local, const Envelope *envelope, Generator *generator,
                                Floats phi) {
    Mask open = ~(Mask){0};
    for (int pairs = 0; pairs < MOST_PROPOSAL_PAIRS && any_lane(open); pairs++) {
        Floats noise[2];
        draw_gaussians(generator, noise);
        UNROLL for (int i = 0; i < 2; i++) {
            const Floats proposal = envelope->mean + envelope->width * noise[i];
            const Mask taken = open & draw_acceptance(generator, excess(local, envelope, proposal));
            phi = choose(taken, proposal, phi);
            open &= ~taken;
        }
    }
    return phi;
}

INLINE Floats quartic_overrelax(const Site *local, const Envelope *envelope, Generator *generator,
                                Floats phi) {
    const Floats mirrored = 2 * envelope->mean - phi;
    const Floats rise = excess(local, envelope, mirrored) - excess(local, envelope, phi);
    return choose(draw_acceptance(generator, rise), mirrored, phi);
}

static void sweep(const Lattice *lattice, const Coefficients *action, bool overrelax,
                  RandomLanes *random, float *field) {
    const Site local = site_action(lattice, action);
    const double a = action->coefficient[0] + 2 * (double)local.dimensions,
                 root = sqrt(a * a + 4 * (double)local.lambda);
    const float least = (float)(a > 0 ? 1 / (root + a) : (root - a) / (4 * local.lambda)),
                free_width = sqrtf(least);
    /* Rounding 1 / (2 A) to a float would shift a small mass, so the free mean adds what it lost.
     */
    const float lost = (float)(0.5 / a - least);
    const uint32_t *order = lattice->geometry.checkerboard;
    Generator generator = generator_load(random, 0);
    FOR_BLOCKS(block, lattice->geometry.volume) {
        Floats noise[2] = {0};
        for (size_t i = block.first; i < block.end; i++) {
            float *at = field + order[i] * (size_t)LANES + block.lane;
            const Floats pull = pull_on(&local, field + block.lane, order[i]),
                         free_mean = least * pull + lost * pull;
            if (local.lambda > 0) {
                const Envelope envelope = find_envelope(&local, least, pull);
                store(at, overrelax ? quartic_overrelax(&local, &envelope, &generator, load(at))
                                    : quartic_heat_bath(&local, &envelope, &generator, load(at)));
            } else if (overrelax) {
                store(at, 2 * free_mean - load(at));
            } else {
                if (i % 2 == 0)
                    draw_gaussians(&generator, noise);
                store(at, free_mean + free_width * (i % 2 ? noise[1] : noise[0]));
            }
        }
    }
    generator_store(random, 0, &generator);
}

const TheoryKernels PER_ISA(scalar_kernels) = {add_terms, gradient, sweep, add_field_as_order};
