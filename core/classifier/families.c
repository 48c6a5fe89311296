#include "core/classifier/families.h"

#include "core/base/numeric.h"

enum { NODES = 56, RIPPLES = 3, MOST_ITERATIONS = 40 };

#define DEEPEST_POTENTIAL 14.0 /* above the minimum; the nodes end there */
#define FARTHEST_DISTANCE 25.0

/* Powers are of the volume. At the critical point the order parameter m, scaled to unit variance,
 * has the density exp(-potential), a polynomial in m^2. */
typedef struct {
    double thermal_power, field_power; /* y_t / d and y_h / d */
    double even_decay, odd_decay;      /* of the leading corrections to scaling */
    double potential[3];               /* the factors of m^2, m^4 and m^6 */
} ScalingForm;

/* The Ising potential is Tsypin and Bloete's (y - 1)^2 (0.158 y + 0.776), with y = (m / m_0)^2. */
#define ISING_Y 0.7779
static const ScalingForm forms[UNIVERSALITY_CLASSES] = {
    [CLASS_ISING_3D] = {1.5874 / 3,
                        2.4819 / 3,
                        0.83 / 3,
                        0.5,
                        {-1.394 * ISING_Y, 0.46 * ISING_Y *ISING_Y,
                         0.158 * ISING_Y *ISING_Y *ISING_Y}},
    [CLASS_MEAN_FIELD] = {0.5, 0.75, 0.5, 0.25, {0, 0.114237, 0}},
};

double margin_of_distance(double distance) {
    return asinh(distance / 2) * 2;
}

/* What a class leaves open. Amplitudes are those on the smallest volume, and decay from there. */
typedef struct {
    double distance;
    double bend, knee; /* the freedom left in how the scaling form depends on the distance */
    double shift, stiffening, amplitude, asymmetry; /* corrections to scaling */
    double observable_mixing, action_mixing;        /* with the energy-like operator */
    double background, background_slope;            /* Gaussian, and wider in one phase */
    double background_response;                     /* how far it follows the coupling */
    double noise;                                   /* of a learned density */
} Traits;

static double between(Random *random, double low, double high) {
    return low + (high - low) * random_uniform(random);
}

static double log_between(Random *random, double low, double high) {
    return low * pow(high / low, random_uniform(random));
}

/* Gaussian, but for its far tails. */
static double about_zero(Random *random, double deviation) {
    return deviation * clamp(random_gaussian(random), -3, 3);
}

static Traits draw_traits(Random *random) {
    const double reach = log_between(random, 0.7, 10), corrections = log_between(random, 0.4, 2);
    Traits t = {.distance =
                    clamp(about_zero(random, reach), -FARTHEST_DISTANCE, FARTHEST_DISTANCE)};
    t.bend = between(random, -0.3, 0.3);
    t.knee = log_between(random, 0.1, 2);
    t.shift = about_zero(random, 0.15 * corrections);
    t.stiffening = about_zero(random, 0.12 * corrections);
    t.amplitude = about_zero(random, 0.05 * corrections);
    t.asymmetry = about_zero(random, 0.03 * corrections);
    t.observable_mixing = about_zero(random, 0.15 * corrections);
    t.action_mixing = about_zero(random, 0.15 * corrections);
    t.background = log_between(random, 0.03, 1.5);
    t.background_slope = between(random, -0.3, 0.3);
    t.background_response = between(random, 0, 1.2);
    t.noise = log_between(random, 0.003, 0.06);
    return t;
}

/* One volume. At the coupling h, node n has the weight exp(log_weight + h action), and stands for a
 * Gaussian of the observable about centre + h drift. */
typedef struct {
    double log_weight[NODES], action[NODES], centre[NODES], variance[NODES];
    double drift, reach;
} Mixture;

/* The potential of one volume, without its odd part. */
typedef struct {
    const ScalingForm *form;
    double distance, knee, stiffening;
} Potential;

/* The mean of the energy-like operator at a given m. Its power at large m follows from scaling. */
static double energy(const Potential *p, double m) {
    const double power = (1 - p->form->thermal_power) / (1 - p->form->field_power);
    return m * m / 2 * powf((float)((1 + p->knee * m * m) / (1 + p->knee)), (float)(power / 2 - 1));
}

static double potential_at(const Potential *p, double m) {
    const double y = m * m, *c = p->form->potential;
    return y * (c[0] + y * (c[1] + y * c[2]) * (1 + p->stiffening * y / (y + 4))) -
           p->distance * energy(p, m);
}

static double reach_of(const Potential *potential) {
    double m = 0.5, lowest = 0, value;
    while ((value = potential_at(potential, m)) < lowest + DEEPEST_POTENTIAL) {
        lowest = fmin(lowest, value);
        m *= 1.08;
    }
    return m;
}

static void add_ripples(double size, Random *random, Mixture *mixture) {
    for (int k = 1; k <= RIPPLES; k++) {
        const float height = (float)about_zero(random, size),
                    phase = (float)between(random, 0, 2 * M_PI),
                    rate = (float)(between(random, 4, 6) * k / NODES);
        for (int n = 0; n < NODES; n++)
            mixture->log_weight[n] += height * cosf(phase + rate * (float)n);
    }
}

static void build_mixture(const ScalingForm *form, const Traits *t, double volume, double largest,
                          Random *random, Mixture *mixture) {
    const double even = pow(volume, -form->even_decay), odd = pow(volume, -form->odd_decay),
                 mixing = pow(volume, form->thermal_power - form->field_power),
                 order = pow(volume, form->field_power - 1),
                 unit = order * exp(t->amplitude * even), background = t->background / sqrt(volume),
                 distance = t->distance * pow(volume / largest, form->thermal_power);
    const Potential potential = {form,
                                 distance * (1 + t->bend * tanh(distance / 4)) + t->shift * even,
                                 t->knee, t->stiffening * even};
    mixture->reach = reach_of(&potential);
    mixture->drift = t->background_response * square(background) / unit;
    for (size_t n = 0; n < NODES; n++) {
        const double m = mixture->reach * (2 * (double)n / (NODES - 1) - 1), y = m * m,
                     mixed = mixing * energy(&potential, m) / (1 + y / 16);
        mixture->log_weight[n] =
            -potential_at(&potential, m) - t->asymmetry * odd * m * y * y / square(1 + y / 4);
        mixture->action[n] = m + t->action_mixing * mixed;
        mixture->centre[n] = unit * (m + t->observable_mixing * mixed);
        mixture->variance[n] =
            square(background * (1 + t->background_slope * order * m / hypot(1, order * m)));
    }
    add_ripples(t->noise, random, mixture);
}

static void weigh(const Mixture *mixture, double coupling, double *weight, double *centre) {
    double highest = -INFINITY, total = 0;
    for (size_t n = 0; n < NODES; n++) {
        const double log_weight = mixture->log_weight[n] + coupling * mixture->action[n];
        highest = log_weight > highest ? log_weight : highest;
    }
    kernels()->sums->tilt(weight, mixture->log_weight, mixture->action, coupling, -highest, NODES);
    for (size_t n = 0; n < NODES; n++)
        total += weight[n];
    for (size_t n = 0; n < NODES; n++) {
        weight[n] /= total;
        centre[n] = mixture->centre[n] + coupling * mixture->drift;
    }
}

static bool mixture_moments(void *context, double coupling, double statistic[STATISTICS],
                            Error *err) {
    const Mixture *mixture = context;
    double weight[NODES], centre[NODES], third[NODES] = {0}, fourth[NODES];
    weigh(mixture, coupling, weight, centre);
    for (size_t n = 0; n < NODES; n++)
        fourth[n] = 3 * square(mixture->variance[n]);
    MomentSums sums = {0};
    moments_add(&sums, centre, weight, (const double *[]){mixture->variance, third, fourth}, NODES);
    moments_finish(&sums, statistic);
    return true;
}

/* Walks from zero to a change of the skewness's sign, and then closes in by false position. */
static bool find_zero_skewness(Mixture *mixture, double *coupling, Error *err) {
    double statistic[STATISTICS], a = 0, b = 0;
    TRY(mixture_moments(mixture, a, statistic, err));
    double at_a = statistic[SKEWNESS], at_b = at_a;
    for (int i = 0; i < MOST_ITERATIONS; i++) {
        const double stride = 4 / square(mixture->reach),
                     next = at_a * at_b < 0 ? b - at_b * (b - a) / (at_b - at_a)
                                            : b + copysign(stride, at_b);
        TRY(mixture_moments(mixture, *coupling = next, statistic, err));
        if (fabs(statistic[SKEWNESS]) < 1e-3 * fabs(3 - statistic[KURTOSIS]))
            return true;
        if (at_a * at_b < 0 && at_b * statistic[SKEWNESS] > 0) {
            at_a /= 2;
        } else {
            a = b;
            at_a = at_b;
        }
        b = next;
        at_b = statistic[SKEWNESS];
    }
    return false;
}

static unsigned draw_shown(size_t channels, Random *random) {
    const unsigned all = (1U << channels) - 1;
    unsigned shown = random_uniform(random) < 0.75 ? all : 0;
    while (__builtin_popcount(shown) < FEWEST_CHANNELS)
        shown = (unsigned)random_bits(random) & all;
    return shown;
}

/* False if a volume has no transition to centre the image on. */
static bool draw_image(const ScalingForm *form, const Channels *channels, const Traits *traits,
                       Random *random, Image *image) {
    Mixture mixtures[MAX_CHANNELS] = {0};
    Frame frames[MAX_CHANNELS];
    Error ignored;
    for (size_t c = 0; c < channels->count; c++) {
        Frame *frame = &frames[c];
        if (!image_shows(image, c))
            continue;
        build_mixture(form, traits, channels->volume[c], channels->volume[channels->count - 1],
                      random, &mixtures[c]);
        TRY(find_zero_skewness(&mixtures[c], &frame->coupling, &ignored) &&
            frame_measure(mixture_moments, &mixtures[c], frame->coupling, 0.01, frame, &ignored));
        frame->coupling += frame->width * about_zero(random, 0.04);
        frame->width *= exp(about_zero(random, 0.04));
        frame->mean += frame->deviation * about_zero(random, 0.02);
    }
    for (size_t c = 0; c < channels->count; c++) {
        if (!image_shows(image, c))
            continue;
        const Axis axis = image_axis(image, channels, frames, c);
        for (size_t row = 0; row < IMAGE_ROWS; row++) {
            double weight[NODES], centre[NODES];
            weigh(&mixtures[c], frame_row_coupling(&frames[c], row), weight, centre);
            image_draw_row(&axis, NODES, weight, centre, mixtures[c].variance,
                           image->pixel[c][row]);
        }
    }
    return true;
}

double family_draw(UniversalityClass class, const Channels *channels, Random *random,
                   Image *image) {
    *image = (Image){draw_shown(channels->count, random)};
    Traits traits;
    do
        traits = draw_traits(random);
    while (!draw_image(&forms[class], channels, &traits, random, image));
    return traits.distance;
}
