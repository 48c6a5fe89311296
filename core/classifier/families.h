/* Generated families: images whose order is known by construction. Each is drawn from a class's
 * finite-size scaling form, with everything that is not universal chosen at random. */
#pragma once

#include "core/classifier/image.h"
#include "core/simd/random.h"
#include "core/transition/universality.h"

/* A classifier's margin: positive for first order, and linear in the distance near zero. */
double margin_of_distance(double distance);

/* Draws a family and its distance from the critical point, which is the scaling variable of the
 * largest volume: the potential there gains -distance m^2 / 2. Some images have blank channels. */
double family_draw(UniversalityClass class, const Channels *channels, Random *random, Image *image);
