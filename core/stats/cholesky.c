#include "core/stats/cholesky.h"

#include <math.h>

#include "core/simd/kernels.h"

static void substitute(const double *factor, size_t size, size_t first, size_t end, double *x) {
    const SumKernels *sums = kernels()->sums;
    for (size_t i = first; i < end; i++) {
        const double *row = factor + i * size;
        x[i] = (x[i] - sums->dot(row + first, x + first, i - first)) / row[i];
    }
}

bool cholesky_factor(double *matrix, size_t size) {
    for (size_t i = 0; i < size; i++) {
        double *row = matrix + i * size;
        substitute(matrix, size, 0, i, row);
        const double pivot = row[i] - kernels()->sums->dot(row, row, i);
        if (!(pivot > 0))
            return false;
        row[i] = sqrt(pivot);
    }
    return true;
}

void cholesky_forward(const double *factor, size_t size, double *x) {
    substitute(factor, size, 0, size, x);
}

void cholesky_backward(const double *factor, size_t size, double *x) {
    for (size_t i = size; i-- > 0;) {
        const double *row = factor + i * size, solved = x[i] /= row[i];
        for (size_t j = 0; j < i; j++)
            x[j] -= row[j] * solved;
    }
}

void cholesky_solve(const double *factor, size_t size, double *x) {
    cholesky_forward(factor, size, x);
    cholesky_backward(factor, size, x);
}

double cholesky_log_determinant(const double *factor, size_t size) {
    double sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += 2 * log(factor[i * size + i]);
    return sum;
}

void cholesky_inverse_diagonal(const double *factor, size_t size, double *work, double *diagonal) {
    for (size_t k = 0; k < size; k++) {
        for (size_t i = k; i < size; i++)
            work[i] = i == k;
        substitute(factor, size, k, size, work);
        diagonal[k] = kernels()->sums->dot(work + k, work + k, size - k);
    }
}
