#include "core/transition/bounds.h"

#define SIGNIFICANT 2.5 /* errors */

typedef enum { FIRST_ORDER = -1, UNDECIDED, CROSSOVER } Order;

/* The kurtosis runs away from its critical value as the lattice grows. Corrections can mimic that
 * near it, so a mass counts only well clear of that value, or with both signs together. */
static Order order_at(const ScalingData *data, const ScalingPoint *largest) {
    const ScalingPoint *smallest = largest;
    for (const ScalingPoint *p = data->point; p < data->point + data->count; p++)
        if (p->mass == largest->mass && p->size > largest->size)
            return UNDECIDED;
        else if (p->mass == largest->mass && p->simulated && p->size < smallest->size)
            smallest = p;
    if (smallest == largest)
        return UNDECIDED;
    const double critical = data->universality.kurtosis,
                 offset = largest->kurtosis.value - critical, side = offset > 0 ? 1 : -1,
                 room = offset > 0 ? 3 - critical : critical - 1,
                 clearance = fabs(offset) - SIGNIFICANT * largest->kurtosis.error,
                 growth = side * (largest->kurtosis.value - smallest->kurtosis.value) /
                          hypot(largest->kurtosis.error, smallest->kurtosis.error);
    const bool decided =
        (clearance > 0.1 * room && growth > SIGNIFICANT) || (clearance > 0.5 * room && growth > -1);
    return !decided ? UNDECIDED : offset > 0 ? CROSSOVER : FIRST_ORDER;
}

/* How the kurtosis falls with the mass within each size, in units of what is significant. */
static double fall_with_mass(const ScalingData *data) {
    double change = 0, variance = 0;
    for (size_t first = 0, last = 0; last < data->count; last++)
        if (last + 1 == data->count || data->point[last + 1].size != data->point[first].size) {
            change += data->point[last].kurtosis.value - data->point[first].kurtosis.value;
            variance += square(data->point[last].kurtosis.error) +
                        square(data->point[first].kurtosis.error);
            first = last + 1;
        }
    return -change / (SIGNIFICANT * sqrt(variance));
}

CriticalPoint bound_critical_mass(const ScalingData *data, Side side) {
    CriticalPoint point = {{NAN, NAN}, NAN, NAN};
    choose_side(&point, side, fall_with_mass(data));
    for (const ScalingPoint *p = data->point; p < data->point + data->count; p++) {
        const Order order = p->simulated ? order_at(data, p) : UNDECIDED;
        if (order == (point.first_order_above ? CROSSOVER : FIRST_ORDER))
            point.lower = fmax(point.lower, p->mass);
        else if (order != UNDECIDED)
            point.upper = fmin(point.upper, p->mass);
    }
    if (point.lower > point.upper)
        point.lower = point.upper = NAN;
    return point;
}
