#include "core/stats/condensed.h"

bool condensed_open(Condensed *condensed, const Axis *axis, bool with_y, Arena *arena, Error *err) {
    *condensed = (Condensed){*axis, with_y ? CONDENSED_POWERS : 1, NEW(arena, double, axis->bins)};
    condensed->weight =
        CHECKED(arena_array(arena, axis->bins * condensed->powers, sizeof *condensed->weight, err));
    return true;
}

static double node_at(size_t node) {
    return cos(M_PI * ((double)node + 0.5) / BIN_NODES);
}

static inline void chebyshev(double t, double scale, double value[BIN_NODES]) {
    value[0] = scale;
    value[1] = scale * t;
    for (size_t j = 2; j < BIN_NODES; j++)
        value[j] = 2 * t * value[j - 1] - value[j - 2];
}

/* Until it is finished, `weight` holds the rows' sums of each Chebyshev polynomial. */
void condensed_add(Condensed *condensed, const double *x, const Series *y, size_t first, size_t end,
                   double multiplicity) {
    const Axis axis = condensed->axis;
    const double per_width = 1 / axis_width(&axis);
    for (size_t i = first; i < end; i++) {
        const double position = (x[i] - axis.low) * per_width;
        const long bin = (long)clamp(position, 0, (double)axis.bins - 1);
        double polynomial[BIN_NODES],
            (*restrict sums)[BIN_NODES] = condensed->weight + (size_t)bin * condensed->powers;
        chebyshev(2 * (position - (double)bin) - 1, multiplicity, polynomial);
        if (y) {
            if (sums[0][0] == 0)
                condensed->origin[bin] = y->values[i];
            double power[SPREADS + 1];
            series_powers(y, i, condensed->origin[bin], power);
            for (size_t k = 1; k < CONDENSED_POWERS; k++)
                for (size_t j = 0; j < BIN_NODES; j++)
                    sums[k][j] += power[k - 1] * polynomial[j];
        }
        for (size_t j = 0; j < BIN_NODES; j++)
            sums[0][j] += polynomial[j];
    }
}

void condensed_finish(Condensed *condensed) {
    double transform[BIN_NODES][BIN_NODES];
    for (size_t n = 0; n < BIN_NODES; n++) {
        chebyshev(node_at(n), 2.0 / BIN_NODES, transform[n]);
        transform[n][0] /= 2;
    }
    for (size_t i = 0; i < condensed->axis.bins * condensed->powers; i++) {
        double weight[BIN_NODES] = {0};
        for (size_t n = 0; n < BIN_NODES; n++)
            for (size_t j = 0; j < BIN_NODES; j++)
                weight[n] += transform[n][j] * condensed->weight[i][j];
        for (size_t n = 0; n < BIN_NODES; n++)
            condensed->weight[i][n] = weight[n];
    }
}

void condensed_nodes(const Condensed *condensed, double *positions) {
    for (size_t n = 0; n < BIN_NODES; n++) {
        const double within = (1 + node_at(n)) / 2;
        for (size_t bin = 0; bin < condensed->axis.bins; bin++)
            positions[bin * BIN_NODES + n] = axis_position(&condensed->axis, (double)bin + within);
    }
}

MomentSums condensed_point(const Condensed *condensed, size_t bin, const double *w) {
    double raw[CONDENSED_POWERS] = {0}, weight_square = 0;
    for (size_t n = 0; n < BIN_NODES; n++) {
        weight_square += w[n] * w[n] * condensed->weight[bin * CONDENSED_POWERS][n];
        for (size_t k = 0; k < CONDENSED_POWERS; k++)
            raw[k] += w[n] * condensed->weight[bin * CONDENSED_POWERS + k][n];
    }
    if (!(raw[0] > 0))
        return (MomentSums){.mean = condensed->origin[bin]};
    const double d = raw[1] / raw[0];
    return (MomentSums){raw[0],
                        weight_square,
                        condensed->origin[bin] + d,
                        {raw[2] - d * raw[1], raw[3] - d * (3 * raw[2] - 2 * d * raw[1]),
                         raw[4] - d * (4 * raw[3] - d * (6 * raw[2] - 3 * d * raw[1]))}};
}
