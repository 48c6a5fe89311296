#include "core/classifier/verdict.h"

#include <gsl/gsl_statistics_double.h>

enum { MOST_REPLICAS = 32 };
#define CONFIDENT 2.0     /* errors */
#define SCALING_SHIFT 0.5 /* widths: field mixing moves a transition by up to this */

bool verdict_open(Verdict *verdict, const Studio *studio, Mapper *mapper, Arena *arena,
                  Notes *notes, Error *err) {
    SCRATCH(scratch);
    const Chart *chart = studio->chart;
    *verdict = (Verdict){
        chart->masses, NEW(arena, Reading, chart->masses), {{NAN, NAN}, NAN, NAN}, NAN, NAN};
    Portrait *portraits = NEW(scratch, Portrait, chart->masses);
    for (size_t m = 0; m < chart->masses; m++)
        portraits[m].mass = m;
    TRY(portraits_draw(studio, portraits, chart->masses, mapper, notes, err));
    for (size_t m = 0; m < chart->masses; m++) {
        Reading *reading = &verdict->reading[m];
        *reading = (Reading){chart->mass[m], false, portraits[m], {NAN, NAN}, false, NAN, NAN};
        for (size_t s = 0; s < chart->sizes; s++)
            reading->simulated |= chart->simulated[m * chart->sizes + s];
    }
    return true;
}

typedef struct {
    const Studio *studio;
    const Classifier *classifier;
    Mapper *mapper;
    size_t count;
    Reading **seen; /* the readings that have an image */
    double margin_per_kurtosis;
} Court;

/* Of the largest size in the image. */
static const Carried *kurtosis_of(const Studio *studio, const Reading *reading) {
    size_t channel = studio->channels.count - 1;
    while (!image_shows(&reading->portrait.image, channel))
        channel--;
    return &chart_at(studio->chart, reading->portrait.mass, studio->first_size + channel)
                ->quantity[AT_KURTOSIS];
}

/* Images are centred, so the classifier cannot see a size whose transition lies apart from the
 * largest one's. That is a correction to scaling, odd in the order parameter. The even one, which
 * passes for a margin, may be as large. */
static double scaling_doubt(const Studio *studio, const Portrait *portrait) {
    double largest = NAN, doubt = 0;
    for (size_t c = studio->channels.count; c-- > 0;) {
        const Frame *frame = &portrait->frame[c];
        if (!image_shows(&portrait->image, c))
            continue;
        largest = isnan(largest) ? frame->coupling : largest;
        doubt = fmax(doubt, fabs((frame->coupling - largest) / frame->width) - SCALING_SHIFT);
    }
    return doubt;
}

static void allow_for_small_sizes(const Studio *studio, Reading *reading, Notes *notes) {
    const double doubt = scaling_doubt(studio, &reading->portrait);
    if (doubt > reading->margin.error)
        notes_add(notes,
                  "the transitions of different sizes lie further apart than finite-size "
                  "scaling allows, so the errors were widened; the smallest lattices are too "
                  "small, and `sizes` leaves them out");
    reading->margin.error = hypot(reading->margin.error, doubt);
}

static bool judge_central(Court *court, Verdict *verdict, Notes *notes, Error *err) {
    SCRATCH(scratch);
    double *margin = NEW(scratch, double, verdict->count),
           *kurtosis = NEW(scratch, double, verdict->count);
    size_t paired = 0;
    for (Reading *r = verdict->reading; r < verdict->reading + verdict->count; r++) {
        if (!image_is_readable(&r->portrait.image))
            continue;
        TRY(classifier_judge(court->classifier, &r->portrait.image, 1, &r->margin, err));
        if (!isfinite(r->margin.value) || !isnormal(r->margin.error))
            return FAIL(ERROR_INVALID, "the classifier gives no finite answer");
        if (court->classifier->teacher != TAUGHT_BY_LABELS)
            allow_for_small_sizes(court->studio, r, notes);
        court->seen[court->count++] = r;
        margin[paired] = r->margin.value;
        kurtosis[paired] = kurtosis_of(court->studio, r)->value[0];
        paired += isfinite(kurtosis[paired]) != 0;
    }
    court->margin_per_kurtosis =
        paired > 1 ? gsl_stats_sd(margin, 1, paired) / gsl_stats_sd(kurtosis, 1, paired) : 0;
    return true;
}

/* The misfit of the kurtosis is set by far tails, which images do not show. So the density's limits
 * it: near a critical point, a relative change of the density moves the kurtosis by twice that at
 * most. */
static double kurtosis_misfit(const Studio *studio, const Reading *reading) {
    return fmin(kurtosis_of(studio, reading)->misfit,
                2 * studio->chart->part->evidence.misfit[studio->column].density);
}

/* A fit counts as much as it does for any size in the image. */
static bool plan_margin(const Court *court, const Reading *reading, Arena *arena, Carried *margin,
                        Error *err) {
    const Studio *studio = court->studio;
    const ModelPart *part = studio->chart->part;
    TRY(carried_new(part->fits, arena, margin, err));
    margin->value[0] = reading->margin.value;
    margin->misfit = fmax(0, court->margin_per_kurtosis * kurtosis_misfit(studio, reading));
    for (size_t fit = 1, replicas = 0; fit < part->fits; fit++) {
        for (size_t c = 0; c < studio->channels.count; c++)
            if (image_shows(&reading->portrait.image, c))
                margin->weight[fit] =
                    fmax(margin->weight[fit],
                         chart_at(studio->chart, reading->portrait.mass, studio->first_size + c)
                             ->quantity[BY_SKEWNESS]
                             .weight[fit]);
        if (part->fit[fit].plan.role == FIT_RESAMPLED)
            margin->weight[fit] = replicas++ < MOST_REPLICAS
                                      ? replica_weight(min_size(part->resampled, MOST_REPLICAS))
                                      : 0;
    }
    return true;
}

/* Without replicas, only the classifier's error is known. */
static double total_error(const Court *court, const Reading *reading) {
    return court->studio->chart->part->resampled
               ? hypot(reading->margin.error, reading->model_error)
               : reading->margin.error;
}

static bool carry(const Court *court, Reading *reading, Error *err) {
    SCRATCH(scratch);
    if (reading->carried)
        return true;
    Carried margin;
    TRY(plan_margin(court, reading, scratch, &margin, err));
    const unsigned shown = reading->portrait.image.shown;
    Portrait *portraits = NEW(scratch, Portrait, margin.fits);
    size_t count = 0;
    for (size_t fit = 1; fit < margin.fits; fit++)
        if (margin.weight[fit] > 0) {
            portraits[count] = reading->portrait;
            portraits[count++].fit = fit;
        }
    TRY(portraits_draw(court->studio, portraits, count, court->mapper, NULL, err));
    Image *images = NEW(scratch, Image, margin.fits);
    Estimate *found = NEW(scratch, Estimate, margin.fits);
    for (size_t i = 0; i < count; i++)
        images[i] = portraits[i].image;
    TRY(classifier_judge(court->classifier, images, count, found, err));
    for (size_t i = 0; i < count; i++)
        margin.value[portraits[i].fit] = images[i].shown == shown ? found[i].value : NAN;
    reading->carried = true;
    reading->model_error =
        court->studio->chart->part->resampled ? carried_estimate(&margin).error : NAN;
    reading->probability =
        margin_probability((Estimate){reading->margin.value, total_error(court, reading)});
    return true;
}

static bool is_confident(const Court *court, const Reading *reading) {
    return reading->label * reading->margin.value > 0 ||
           (reading->carried &&
            fabs(reading->margin.value) > CONFIDENT * total_error(court, reading));
}

/* Where the margin first passes `level`, on the way from one reading to another; the end if never.
 */
static double passage(const Court *court, size_t from, size_t to, double level) {
    for (size_t i = from, next; i != to; i = next) {
        next = to > from ? i + 1 : i - 1;
        const Reading *a = court->seen[i], *b = court->seen[next];
        const double before = a->margin.value - level, after = b->margin.value - level;
        if ((before > 0) != (after > 0))
            return a->mass + (b->mass - a->mass) * before / (before - after);
    }
    return court->seen[from]->mass;
}

/* How far a parabola through a third reading strays from the line between `left` and the next. */
static double bending(const Court *court, size_t left, double mass) {
    const Reading *a = court->seen[left], *b = court->seen[left + 1];
    const double slope = (b->margin.value - a->margin.value) / (b->mass - a->mass);
    double largest = 0;
    for (size_t i = left ? left - 1 : left + 2; i <= left + 2 && i < court->count; i += 3) {
        const Reading *c = court->seen[i];
        const double curvature =
            ((c->margin.value - a->margin.value) / (c->mass - a->mass) - slope) /
            (c->mass - b->mass);
        largest = fmax(largest, fabs(curvature * (mass - a->mass) * (mass - b->mass)));
    }
    return largest;
}

/* The rms distance to a critical mass that may lie anywhere between two labels; NaN without them.
 */
static double labels_doubt(const Reading *low, const Reading *high, double mass) {
    return low->label && high->label
               ? hypot((high->mass - low->mass) / sqrt(12), mass - (low->mass + high->mass) / 2)
               : NAN;
}

/* Between two confident readings of opposite order. The error is half the range of masses over
 * which the margin lies within one error of zero. */
static bool locate_flip(const Court *court, size_t low, size_t high, Verdict *verdict, Error *err) {
    const double mass = (passage(court, low, high, 0) + passage(court, high, low, 0)) / 2;
    size_t left = low;
    while (left + 1 < high && court->seen[left + 1]->mass < mass)
        left++;
    Reading *a = court->seen[left], *b = court->seen[left + 1];
    TRY(carry(court, a, err) && carry(court, b, err));
    const double way = (mass - a->mass) / (b->mass - a->mass),
                 own = a->margin.error + way * (b->margin.error - a->margin.error),
                 model = hypot(a->model_error + way * (b->model_error - a->model_error),
                               bending(court, left, mass)),
                 total = hypot(own, model), level = copysign(total, court->seen[low]->margin.value),
                 error = isnan(total) ? NAN
                                      : fabs(passage(court, high, low, -level) -
                                             passage(court, low, high, level)) /
                                            2;
    verdict->model_error = error * model / total;
    verdict->classifier_error =
        fmax(error * own / total, labels_doubt(court->seen[low], court->seen[high], mass));
    verdict->point.mass = (Estimate){mass, hypot(verdict->model_error, verdict->classifier_error)};
    verdict->point.first_order_above = court->seen[high]->margin.value > 0;
    return true;
}

static void set_bound(const Court *court, size_t first, size_t last, Verdict *verdict) {
    const Reading *low = court->seen[first], *high = court->seen[last];
    choose_side(&verdict->point, court->studio->chart->side,
                (high->margin.value - low->margin.value) /
                    (CONFIDENT * hypot(total_error(court, low), total_error(court, high))));
    if ((low->margin.value > 0) != verdict->point.first_order_above)
        verdict->point.lower = high->mass;
    else
        verdict->point.upper = low->mass;
}

static bool conclude(const Court *court, Verdict *verdict, Notes *notes, Error *err) {
    size_t first = SIZE_MAX, last = 0, flips = 0, low = 0, high = 0;
    for (size_t i = 0; i < court->count; i++) {
        if (!is_confident(court, court->seen[i]))
            continue;
        if (first != SIZE_MAX &&
            (court->seen[i]->margin.value > 0) != (court->seen[last]->margin.value > 0)) {
            flips++;
            low = last;
            high = i;
        }
        first = min_size(first, i);
        last = i;
    }
    if (flips == 1)
        return locate_flip(court, low, high, verdict, err);
    if (flips)
        notes_add(notes,
                  "the classifier's answer flips %zu times, so there is no single critical "
                  "mass; `window` selects the masses around one flip",
                  flips);
    else if (first != SIZE_MAX)
        set_bound(court, first, last, verdict);
    return true;
}

bool verdict_reach(Verdict *verdict, const Studio *studio, const Classifier *classifier,
                   Mapper *mapper, Notes *notes, Error *err) {
    SCRATCH(scratch);
    Court court = {studio, classifier, mapper, 0, NEW(scratch, Reading *, verdict->count)};
    const Mapper whole = *mapper;
    TRY(judge_central(&court, verdict, notes, err));
    const double shares = (double)court.count + 1;
    for (size_t i = 0; i < court.count; i++) {
        mapper_narrow(mapper, &whole, (double)i / shares, (double)(i + 1) / shares);
        TRY(!court.seen[i]->simulated || carry(&court, court.seen[i], err));
    }
    mapper_narrow(mapper, &whole, 1, 1);
    return conclude(&court, verdict, notes, err);
}
