/* What is measured on a configuration, and what is derived from the means of that.
 *
 * With m the order parameter's mean over its V sites (the spatial ones, for a Polyakov loop):
 *
 *   ENERGY      the mean of phi^2, of the links or of the plaquettes, weighted as in the action
 *   ORDER       m's first component, which lies along the external field
 *   ORDER_SIZE  |m|
 *   STRUCTURE   |sum over x of exp(i p x) order(x)|^2 / V, at p = 0 and at the lowest momentum
 *               along the longest direction
 *   CHARGE      an integer, unless an open defect lets it leak */
#pragma once

#include "core/lattice/lattice.h"

typedef struct {
    PerLane value[MEASUREMENTS];
} Measured;

/* The working memory of measurements. */
typedef struct {
    const Lattice *lattice;
    size_t slices, slice_sites;
    uint32_t *sites; /* by slice */
    float *slice_sums;
    PerLane *modes; /* per component: the plain sum, and those with the cosine and the sine */
    double (*phases)[2];
    double defect_share; /* of the links or plaquettes */
} Meter;

bool meter_open(Meter *meter, const Lattice *lattice, Arena *arena, Error *err) MUST_CHECK;
void measure(Meter *meter, const Theory *theory, const float *field, Measured *measured);

/* The weight in the action of all links or plaquettes, over what it is without the defect. */
double energy_share(const Meter *meter, const Theory *theory);

/* The measurements' means come first among the observables. */
enum {
    SUSCEPTIBILITY = MEASUREMENTS, /* STRUCTURE at 0, less what an external field induces */
    SIZE_SUSCEPTIBILITY,           /* V var|m| */
    TOPOLOGICAL_SUSCEPTIBILITY,    /* <Q^2> / V */
    CORRELATION_LENGTH,            /* from the second moment; NaN where that is not positive */
    OBSERVABLES,
};

/* NULL for what the theory lacks. */
const char *observable_name(const Theory *theory, size_t observable);

/* Fills in the rest from the first MEASUREMENTS entries. */
void derive_observables(const Theory *theory, double values[OBSERVABLES]);
