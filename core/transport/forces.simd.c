/* A cell x moves along the geodesic down the gradient of -x.J, for unit time. */
#include "core/transport/forces.h"
#include "core/lattice/groups.h"

enum { SERIES_TERMS = 10 };

/* With a = s.J and the angle theta, the Jacobian is (1 - a) (cos theta - a sinc theta)^(n - 2). */
INLINE Floats turn_on_sphere(size_t n, float radius, Floats *s, Floats *pull) {
    FOR_COMPONENTS(c, n) {
        pull[c] *= 1 / (radius * radius);
    }
    const Floats along = dot(n, s, pull);
    sphere_project(n, s, pull);
    const Phase angle = cos_and_sinc(dot(n, pull, pull));
    sphere_advance(n, 1, s, pull);
    return inline_log(1 - along) + (float)(n - 2) * inline_log(angle.cos - along * angle.sin);
}

/* i v.lambda / 2 */
static void to_algebra(const Floats *v, Floats *out) {
    const Floats zero = {0}, eighth = v[7] * 0.57735027f;
    const Floats twice[SU3] = {zero,  eighth + v[2], v[1],  v[0],          v[4], v[3],
                               -v[1], v[0],          zero,  eighth - v[2], v[6], v[5],
                               -v[4], v[3],          -v[6], v[5],          zero, -2 * eighth};
    FOR_COMPONENTS(c, SU3) {
        out[c] = 0.5f * twice[c];
    }
}

static void multiply(Floats *out, const Floats *a, const Floats *b) {
    group_multiply(SU3, out, a, PLAIN, b, PLAIN);
}

static void descent(const Floats *u, const Floats *pull, Floats *v) {
    su3_gradient(u, pull, v);
    FOR_COMPONENTS(a, SU3_GENERATORS) {
        v[a] = -v[a];
    }
}

/* Turns a change of A into exp(-A) times that of exp(A): the series of (1 - exp(-ad A)) / ad A. */
static void through_exponential(const Floats *algebra, Floats *change) {
    const Floats one = splat(1), identity[SU3] = {[0] = one, [8] = one, [16] = one};
    Floats term[SU3], product[SU3], coordinates[SU3_GENERATORS];
    memcpy(coordinates, change, sizeof coordinates);
    for (int order = 2; order <= SERIES_TERMS; order++) {
        to_algebra(coordinates, term);
        multiply(product, algebra, term);
        su3_gradient(product, identity, coordinates); /* a quarter of the commutator's */
        FOR_COMPONENTS(a, SU3_GENERATORS) {
            coordinates[a] *= -4 / (float)order;
            change[a] += coordinates[a];
        }
    }
}

/* The Jacobian is near enough to 1 for elimination without pivoting. */
static Floats turn_in_su3(Floats *u, const Floats *pull) {
    Floats v[SU3_GENERATORS], algebra[SU3], jacobian[SU3_GENERATORS][SU3_GENERATORS];
    descent(u, pull, v);
    to_algebra(v, algebra);
    FOR_COMPONENTS(b, SU3_GENERATORS) {
        Floats direction[SU3_GENERATORS] = {0}, generator[SU3], moved[SU3];
        direction[b] = splat(1);
        to_algebra(direction, generator);
        multiply(moved, generator, u);
        descent(moved, pull, jacobian[b]);
        through_exponential(algebra, jacobian[b]);
        jacobian[b][b] += 1;
    }
    Floats determinant = splat(1);
    FOR_COMPONENTS(k, SU3_GENERATORS) {
        determinant *= jacobian[k][k];
        for (size_t i = k + 1; i < SU3_GENERATORS; i++) {
            const Floats ratio = jacobian[i][k] / jacobian[k][k];
            for (size_t j = k + 1; j < SU3_GENERATORS; j++)
                jacobian[i][j] -= ratio * jacobian[k][j];
        }
    }
    su3_advance(1, u, v);
    return inline_log(determinant);
}

INLINE void turn_cells(size_t n, SpaceKind kind, const Turn *turn) {
    Floats x[MAX_COMPONENTS], pull[MAX_COMPONENTS];
    ASSUME(n > 1);
    FOR_BLOCKS(block, turn->count) {
        Floats sum = {0};
        for (size_t i = block.first; i < block.end; i++) {
            const size_t cell = turn->sites[i] * turn->space->per_site + turn->first;
            load_cell(n, turn->field + block.lane, cell, x);
            load_cell(n, turn->pull + block.lane, cell, pull);
            sum += kind == SPACE_SU3 ? turn_in_su3(x, pull)
                                     : turn_on_sphere(n, turn->space->radius, x, pull);
            store_cell(n, turn->field + block.lane, cell, x);
        }
        add_to_lanes(turn->log_jacobian, block.lane, sum);
    }
}

static void turn(const Turn *turn) {
    if (turn->space->kind == SPACE_SU3)
        turn_cells(SU3, SPACE_SU3, turn);
    else
        WITH_COMPONENTS(turn->space->components, turn_cells, SPACE_SPHERE, turn);
}

const ForceKernels PER_ISA(force_kernels) = {turn};
