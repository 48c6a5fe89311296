/* What a critical point has in common with all others of its class. With L the lattice's extent and
 * x = (am - am_c) L^inverse_nu, the kurtosis on the transition line is
 * (kurtosis + c_1 x + c_2 x^2 + ...) (1 + b L^correction). */
#pragma once

typedef struct {
    double kurtosis, inverse_nu, correction;
} Universality;

typedef enum { CLASS_ISING_3D, CLASS_MEAN_FIELD, UNIVERSALITY_CLASSES } UniversalityClass;

static inline Universality universality_of(UniversalityClass class) {
    return class == CLASS_ISING_3D ? (Universality){1.604, 1.5874, -0.8945}
                                   : (Universality){2.1884, 1.5, -1.5};
}
