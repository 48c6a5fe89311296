#include "core/transition/search.h"

#include <string.h>

enum { FIRST_POINTS = 25, MOST_POINTS = 400, MOST_HALVINGS = 16, TESTING_REPLICAS = 24 };
#define LONGEST_STEP 0.75     /* of the mean, in standard deviations */
#define LEAST_PROMINENCE 0.03 /* of a peak, relative */
#define SURE_PROMINENCE 0.15  /* for a model without errors, and for the skewness */
#define WIDTHS_PER_TRIAL 3.0
#define SIGNIFICANT 3.3         /* errors, for one sign of a transition */
#define JOINTLY_SIGNIFICANT 2.2 /* for both */

typedef struct {
    double coupling, statistic[STATISTICS];
} Sample;

typedef struct {
    Ray *ray;
    size_t count;
    Sample sample[MOST_POINTS];
    double widths; /* that the mean moves by, in all */
    bool has_gaps;
} Profile;

static double variance_of(const Profile *profile, size_t i) {
    return profile->sample[i].statistic[VARIANCE];
}

static bool insert(Profile *profile, size_t i, double coupling, Error *err) {
    FitMoments moments;
    TRY(ray_moments(profile->ray, 0, coupling, &moments, err));
    Sample *sample = &profile->sample[i];
    memmove(sample + 1, sample, (profile->count++ - i) * sizeof *sample);
    sample->coupling = coupling;
    memcpy(sample->statistic, moments.statistic, sizeof sample->statistic);
    return true;
}

static double mean_step(const Profile *profile, size_t i) {
    return fabs(profile->sample[i + 1].statistic[MEAN] - profile->sample[i].statistic[MEAN]) /
           sqrt(fmin(variance_of(profile, i), variance_of(profile, i + 1)));
}

/* A neighbouring family's couplings: where ensembles lie far apart, a method that keeps rows
 * answers nowhere else. */
static bool add_simulated(Profile *profile, Error *err) {
    const Location *location = &profile->ray->location;
    const Grid *grid = &location->part->grid;
    const Family *family = &grid->family[location->around.family[0]];
    const size_t stride = divide_up(family->count, MOST_POINTS / 2);
    for (size_t s = 0, i = 0; s < family->count; s += stride) {
        const double coupling = grid_site(grid, family->first + s)[grid->scan];
        while (i < profile->count && profile->sample[i].coupling < coupling)
            i++;
        const double near = 1e-6 * (profile->ray->high - profile->ray->low);
        if (i > 0 && i < profile->count && coupling - profile->sample[i - 1].coupling > near &&
            profile->sample[i].coupling - coupling > near)
            TRY(insert(profile, i, coupling, err));
    }
    return true;
}

/* A transition can be far narrower than any even grid, but the mean always shows where it lies. */
static bool trace(Profile *profile, Error *err) {
    const double span = profile->ray->high - profile->ray->low;
    for (size_t i = 0; i < FIRST_POINTS; i++)
        TRY(insert(profile, i, profile->ray->low + span * (double)i / (FIRST_POINTS - 1), err));
    TRY(add_simulated(profile, err));
    while (profile->count < MOST_POINTS) {
        size_t widest = SIZE_MAX;
        double longest = LONGEST_STEP;
        for (size_t i = 0; i + 1 < profile->count; i++)
            if (mean_step(profile, i) > longest &&
                profile->sample[i + 1].coupling - profile->sample[i].coupling >
                    ldexp(span, -MOST_HALVINGS))
                longest = mean_step(profile, widest = i);
        if (widest == SIZE_MAX)
            break;
        const Sample *pair = profile->sample + widest;
        TRY(insert(profile, widest + 1, (pair[0].coupling + pair[1].coupling) / 2, err));
    }
    for (size_t i = 0; i + 1 < profile->count; i++) {
        profile->widths += isnan(mean_step(profile, i)) ? 0 : mean_step(profile, i);
        profile->has_gaps |= isnan(mean_step(profile, i));
    }
    return true;
}

/* The lowest variance on one side, before the profile rises above the peak, breaks or ends. */
static size_t saddle(const Profile *profile, size_t peak, long side) {
    size_t lowest = peak;
    for (size_t i = peak + (size_t)side;
         i < profile->count && variance_of(profile, i) <= variance_of(profile, peak);
         i += (size_t)side)
        lowest = variance_of(profile, i) < variance_of(profile, lowest) ? i : lowest;
    return lowest;
}

static size_t most_skewed(const Profile *profile, size_t first, size_t last, double sign) {
    size_t most = first;
    for (size_t i = first; i <= last; i++)
        if (!(sign * profile->sample[i].statistic[SKEWNESS] <=
              sign * profile->sample[most].statistic[SKEWNESS]) &&
            !isnan(profile->sample[i].statistic[SKEWNESS]))
            most = i;
    return most;
}

/* The samples that speak for one transition, and the four contrasts between them: the drop of the
 * log variance on each side, and the skewness on each side with the sign that it should have. */
typedef struct {
    size_t peak, saddle[2], skewed[2];
    double direction;
} Witnesses;

enum { CONTRASTS = 4 };

static bool contrasts(const Profile *profile, const Witnesses *seen, size_t fit,
                      double contrast[CONTRASTS], Error *err) {
    FitMoments peak, other;
    TRY(ray_moments(profile->ray, fit, profile->sample[seen->peak].coupling, &peak, err));
    for (size_t side = 0; side < 2; side++) {
        TRY(ray_moments(profile->ray, fit, profile->sample[seen->saddle[side]].coupling, &other,
                        err));
        contrast[side] = log(peak.statistic[VARIANCE] / other.statistic[VARIANCE]);
        TRY(ray_moments(profile->ray, fit, profile->sample[seen->skewed[side]].coupling, &other,
                        err));
        contrast[2 + side] = (side ? -1 : 1) * seen->direction * other.statistic[SKEWNESS];
    }
    return true;
}

static bool is_significant(const Profile *profile, const Witnesses *seen, bool *significant,
                           Error *err) {
    const ModelPart *part = profile->ray->location.part;
    double central[CONTRASTS], other[CONTRASTS], pull[CONTRASTS], squares[CONTRASTS] = {0},
                                                                  replicas = 0;
    TRY(contrasts(profile, seen, 0, central, err));
    for (size_t fit = 1; fit < part->fits && replicas < TESTING_REPLICAS; fit++) {
        if (part->fit[fit].plan.role != FIT_RESAMPLED)
            continue;
        TRY(contrasts(profile, seen, fit, other, err));
        /* A replica that makes a contrast much stronger is no reason to doubt it. */
        for (size_t c = 0; c < CONTRASTS; c++)
            squares[c] += square(fmin(other[c] - central[c], fabs(central[c])));
        replicas++;
    }
    for (size_t c = 0; c < CONTRASTS; c++)
        pull[c] = central[c] < LEAST_PROMINENCE ? 0
                  : replicas ? central[c] / sqrt(squares[c] * replica_weight((size_t)replicas))
                             : SIGNIFICANT * central[c] / SURE_PROMINENCE;
    const double peaked = fmin(pull[0], pull[1]), skewed = fmin(pull[2], pull[3]);
    /* The longer the ray, the more bumps there are to pick the highest from. */
    const double trials = 2 * log(fmax(profile->widths / WIDTHS_PER_TRIAL, 1));
    *significant = fmax(peaked, skewed) > sqrt(square(SIGNIFICANT) + trials) ||
                   fmin(peaked, skewed) > sqrt(square(JOINTLY_SIGNIFICANT) + trials / 2);
    return true;
}

static Witnesses witnesses(const Profile *profile, size_t first, size_t peak, size_t last) {
    const double direction =
        profile->sample[last].statistic[MEAN] < profile->sample[first].statistic[MEAN] ? -1 : 1;
    return (Witnesses){peak,
                       {first, last},
                       {most_skewed(profile, first, peak, direction),
                        most_skewed(profile, peak, last, -direction)},
                       direction};
}

static Basin basin_of(const Profile *profile, const Witnesses *seen, bool has_peak) {
    const Sample *centre = &profile->sample[seen->peak];
    const double low = profile->sample[seen->saddle[0]].coupling,
                 high = profile->sample[seen->saddle[1]].coupling,
                 slope = fabs(centre[1].statistic[MEAN] - centre[-1].statistic[MEAN]) /
                         (centre[1].coupling - centre[-1].coupling);
    return (Basin){low,
                   high,
                   centre->coupling,
                   fmin(sqrt(centre->statistic[VARIANCE]) / slope, (high - low) / 2),
                   seen->direction,
                   has_peak};
}

/* The susceptibility can rise all the way, on a background, while the skewness still turns. */
static bool search_skewness(const Profile *profile, Basin *basin, size_t *count, Error *err) {
    const size_t last = profile->count - 1;
    for (size_t i = 1; i < last && !*count; i++) {
        const Witnesses seen = witnesses(profile, 0, i, last);
        const Sample *sample = &profile->sample[i];
        bool significant = false;
        if (seen.direction * sample[0].statistic[SKEWNESS] > 0 &&
            seen.direction * sample[1].statistic[SKEWNESS] <= 0)
            TRY(is_significant(profile, &seen, &significant, err));
        if (significant)
            basin[(*count)++] = basin_of(profile, &seen, false);
    }
    return true;
}

/* A higher peak's saddle may lie beyond a lower peak, whose own saddle then parts the two. */
static void part_basins(Basin *left, Basin *right) {
    if (left->high > right->centre)
        left->high = right->low;
    else
        right->low = fmax(right->low, left->high);
}

bool search_transitions(Ray *ray, Basin basins[MAX_TRANSITIONS], size_t *count, Notes *notes,
                        Error *err) {
    Profile profile = {ray};
    TRY(trace(&profile, err));
    if (profile.has_gaps)
        notes_add(
            notes,
            "some couplings lie between ensembles that do not overlap, and were not searched");
    *count = 0;
    for (size_t i = 1; i + 1 < profile.count && *count < MAX_TRANSITIONS; i++) {
        const size_t first = saddle(&profile, i, -1), last = saddle(&profile, i, 1);
        if (!(variance_of(&profile, i) >
              (1 + LEAST_PROMINENCE) *
                  fmax(variance_of(&profile, first), variance_of(&profile, last))))
            continue;
        const Witnesses seen = witnesses(&profile, first, i, last);
        bool significant;
        TRY(is_significant(&profile, &seen, &significant, err));
        if (significant)
            basins[(*count)++] = basin_of(&profile, &seen, true);
    }
    for (size_t b = 1; b < *count; b++)
        part_basins(&basins[b - 1], &basins[b]);
    return *count || search_skewness(&profile, basins, count, err);
}
