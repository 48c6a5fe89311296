#include "core/transition/two_peaks.h"

enum { CELLS = 400 };
#define REACH 4.0      /* standard deviations on each side */
#define SMOOTHING 0.04 /* standard deviations, against the noise of the quadrature */
#define SHALLOWEST 0.97
#define LEAST_SHARE 0.05

/* By a Gaussian of `width` cells, or of the spacing of the values if they are discrete. */
static void smooth(const double *cells, double width, double *out) {
    double first = CELLS, last = 0, occupied = 0, kernel[CELLS];
    for (size_t c = 0; c < CELLS; c++)
        if (cells[c] > 0) {
            first = fmin(first, (double)c);
            last = (double)c;
            occupied++;
        }
    width = fmax(width, (last - first) / fmax(occupied, 1));
    const size_t reach = (size_t)clamp(4 * width, 1, CELLS - 1);
    for (size_t d = 0; d <= reach; d++)
        kernel[d] = exp(-square((double)d / width) / 2);
    for (size_t c = 0; c < CELLS; c++) {
        out[c] = cells[c];
        for (size_t d = 1; d <= reach; d++)
            out[c] +=
                kernel[d] * ((c >= d ? cells[c - d] : 0) + (c + d < CELLS ? cells[c + d] : 0));
    }
}

static size_t cell_at(const Axis *axis, double x) {
    return (size_t)clamp((x - axis->low) / axis_width(axis), 1, CELLS - 2);
}

/* The top of the parabola through a cell and its neighbours. */
static double summit(const double *cells, size_t c) {
    const double bend = cells[c - 1] - 2 * cells[c] + cells[c + 1];
    return (double)c + (bend < 0 ? (cells[c - 1] - cells[c + 1]) / (2 * bend) : 0);
}

bool two_peaks_measure(Ray *ray, size_t fit, double coupling, TwoPeaks *peaks, Error *err) {
    FitMoments moments;
    TRY(ray_moments(ray, 0, coupling, &moments, err));
    const double mean = moments.statistic[MEAN], width = sqrt(moments.statistic[VARIANCE]);
    *peaks = (TwoPeaks){NAN, NAN, NAN};
    if (!(width > 0))
        return true;
    const ModelPart *part = ray->location.part;
    const Binning binning = {1, {{mean - REACH * width, mean + REACH * width, CELLS}}};
    double raw[CELLS], cells[CELLS];
    TRY(probe_histogram(ray->probe, part, &part->fit[fit], ray_at(ray, coupling), &ray->column,
                        &binning, raw, err));
    /* Rows need the kernel of a density estimate. */
    const double smoothing = ray->probe->model->method->keeps_rows
                                 ? fmax(SMOOTHING, 0.7 * pow(moments.effective_points, -0.2))
                                 : SMOOTHING;
    smooth(raw, smoothing * CELLS / (2 * REACH), cells);
    const Peaks found = histogram_peaks(binning.axis, cells, LEAST_SHARE, false);
    if (!found.two || found.depth > SHALLOWEST)
        return true;
    const size_t low = cell_at(binning.axis, found.low), high = cell_at(binning.axis, found.high);
    *peaks = (TwoPeaks){(summit(cells, high) - summit(cells, low)) * axis_width(binning.axis),
                        cells[cell_at(binning.axis, found.valley)] / sqrt(cells[low] * cells[high]),
                        log((1 - found.low_share) / found.low_share)};
    return true;
}
