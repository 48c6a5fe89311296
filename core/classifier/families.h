/* Generated families: images whose order is known by construction. Each is drawn from a class's
 * finite-size scaling form, with everything that is not universal chosen at random. */
#pragma once

#include "core/classifier/image.h"
#include "core/simd/random.h"

/* Powers are of the volume. At the critical point the order parameter m, scaled to unit variance,
 * has the density exp(-potential), a polynomial in m^2. */
typedef struct {
    const char *name; /* of the universality class */
    double thermal_power, field_power; /* y_t / d and y_h / d */
    double even_decay, odd_decay;      /* of the leading corrections to scaling */
    double potential[3];               /* the factors of m^2, m^4 and m^6 */
} ScalingForm;

/* NULL if the class's critical distribution is not known. */
const ScalingForm *scaling_form(const char *name);

/* A classifier's margin: positive for first order, and linear in the distance near zero. */
double margin_of_distance(double distance);

/* Draws a family and its distance from the critical point, which is the scaling variable of the
 * largest volume: the potential there gains -distance m^2 / 2. Some images have blank channels. */
double family_draw(const ScalingForm *form, const Channels *channels, Random *random, Image *image);
