/* Cholesky factors of dense symmetric matrices, row-major. They dominate the microcanonical fit,
 * where the vector dot product makes them several times faster than GSL's reference BLAS. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Replaces the lower triangle by L, with L L^T the matrix. False if it is not positive definite. */
bool cholesky_factor(double *matrix, size_t size);

/* In place: x = L^-1 x, x = L^-T x, and both in turn, which solves the system. */
void cholesky_forward(const double *factor, size_t size, double *x);
void cholesky_backward(const double *factor, size_t size, double *x);
void cholesky_solve(const double *factor, size_t size, double *x);

double cholesky_log_determinant(const double *factor, size_t size);

/* The diagonal of the matrix's inverse. `work` holds `size` numbers. */
void cholesky_inverse_diagonal(const double *factor, size_t size, double *work, double *diagonal);
