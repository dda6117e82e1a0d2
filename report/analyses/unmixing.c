#include "report/analyses/unmixing.h"

#include <math.h>

/* Standard deviations: of a reading at best, and of a share of which nothing is known. */
#define READING_NOISE 0.02
#define IGNORANCE 0.5

/*
 * An error in where the intervals fall repeats itself, and does not average out. So the readings
 * together weigh no more than this many, and slight differences between intervals prove nothing.
 */
#define MOST_WEIGHT 16.0

typedef double column_vector[UNMIXED_COLUMNS];
typedef column_vector column_matrix[UNMIXED_COLUMNS];

/* A mix, in shares of its busy time. It weighs as many periods as that is. */
struct equation {
    double weight, read[GAUGES];
    column_vector time;
};

struct unmixing {
    const struct kernel *kernels[UNMIXED_COLUMNS];
    VEC(struct equation) equations;
    double weight;
    column_matrix together; /* how much each two columns ran in the same intervals */
    struct share_range expected[UNMIXED_COLUMNS][GAUGES];
    struct regression {
        column_vector share;
        column_matrix covariance;
    } by_gauge[GAUGES];
};

size_t unmixing_column(const struct unmixing *unmixing, const struct kernel *kernel)
{
    for (size_t column = 1; column < UNMIXED_COLUMNS; column++)
        if (unmixing->kernels[column] == kernel)
            return column;
    return 0;
}

static uint64_t measured_ns(const struct gpu_use *use, const struct kernel *kernel)
{
    return kernel ? SIDE_READ(use->by_kernel, kernel->index)->measured_ns : 0;
}

static void offer_column(struct unmixing *unmixing, const struct gpu_use *use,
                         const struct kernel *kernel)
{
    const struct kernel **least = &unmixing->kernels[1];

    if (unmixing_column(unmixing, kernel))
        return;
    for (size_t column = 2; column < UNMIXED_COLUMNS; column++)
        if (measured_ns(use, unmixing->kernels[column]) < measured_ns(use, *least))
            least = &unmixing->kernels[column];
    if (measured_ns(use, kernel) > measured_ns(use, *least))
        *least = kernel;
}

static void add_equation(struct unmixing *unmixing, struct arena *arena, const struct mix *mix)
{
    struct equation equation = {ratio(mix->busy_ns, GAUGE_PERIOD_NS), .time = {1}};

    for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
        equation.read[gauge] = ratio(mix->peak_ns[gauge], mix->busy_ns);
    for (size_t i = 0; i < mix->count; i++) {
        double time = fmin(ratio(mix->parts[i].ns, mix->busy_ns), equation.time[0]);

        equation.time[0] -= time;
        equation.time[unmixing_column(unmixing, mix->parts[i].kernel)] += time;
    }
    for (size_t i = 0; i < UNMIXED_COLUMNS; i++)
        for (size_t j = 0; j < UNMIXED_COLUMNS; j++)
            unmixing->together[i][j] += equation.weight * equation.time[i] * equation.time[j];
    unmixing->weight += equation.weight;
    VEC_PUSH(arena, unmixing->equations, equation);
}

static double dot(const column_vector a, const column_vector b)
{
    double sum = 0;

    for (size_t i = 0; i < UNMIXED_COLUMNS; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Takes in one equation, as a Kalman filter does. That needs no matrix to be inverted. */
static void learn(struct regression *known, const column_vector time, double read, double variance)
{
    column_vector gain;
    double surprise = read - dot(time, known->share);

    for (size_t i = 0; i < UNMIXED_COLUMNS; i++)
        gain[i] = dot(known->covariance[i], time);
    variance += dot(time, gain);
    for (size_t i = 0; i < UNMIXED_COLUMNS; i++) {
        known->share[i] += gain[i] * surprise / variance;
        for (size_t j = 0; j < UNMIXED_COLUMNS; j++)
            known->covariance[i][j] -= gain[i] * gain[j] / variance;
    }
}

/* A wide range says little of where in it the share lies. That a unit is idle is nearly sure. */
static void learn_expected(struct regression *known, size_t column, struct share_range range)
{
    column_vector time = {0};
    double deviation = (range.high - range.low) / 4 + READING_NOISE / (range.high ? 2 : 10);

    time[column] = 1;
    if (range.high - range.low < IGNORANCE)
        learn(known, time, (range.low + range.high) / 2, deviation * deviation);
}

static bool contradicts_expected(const struct unmixing *unmixing, enum gauge gauge)
{
    double miss = 0;

    VEC_EACH(equation, unmixing->equations) {
        double low = 0, high = 0, read = equation->read[gauge];

        for (size_t i = 0; i < UNMIXED_COLUMNS; i++) {
            low += equation->time[i] * unmixing->expected[i][gauge].low;
            high += equation->time[i] * unmixing->expected[i][gauge].high;
        }
        miss += equation->weight * fmax(0, fmax(low - read, read - high)) / unmixing->weight;
    }
    return miss > 2 * READING_NOISE;
}

static void expect_nothing(struct unmixing *unmixing, enum gauge gauge)
{
    for (size_t i = 0; i < UNMIXED_COLUMNS; i++)
        unmixing->expected[i][gauge] = (struct share_range){.high = 1};
}

struct share_range *unmixing_expected(struct unmixing *unmixing, size_t column)
{
    return unmixing->expected[column];
}

/* Returns the variance of the readings that the shares leave unexplained. */
static double regress(struct unmixing *unmixing, enum gauge gauge, double variance)
{
    struct regression *known = &unmixing->by_gauge[gauge];
    double mean = 0, unexplained = 0;

    VEC_EACH(equation, unmixing->equations)
        mean += equation->weight * equation->read[gauge] / unmixing->weight;
    *known = (struct regression){0};
    for (size_t i = 0; i < UNMIXED_COLUMNS; i++) {
        known->share[i] = mean;
        known->covariance[i][i] = IGNORANCE * IGNORANCE;
    }
    for (size_t i = 0; i < UNMIXED_COLUMNS; i++)
        learn_expected(known, i, unmixing->expected[i][gauge]);
    variance *= fmax(1, unmixing->weight / MOST_WEIGHT);
    VEC_EACH(equation, unmixing->equations)
        learn(known, equation->time, equation->read[gauge], variance / equation->weight);
    VEC_EACH(equation, unmixing->equations) {
        double miss = equation->read[gauge] - dot(equation->time, known->share);

        unexplained += equation->weight * miss * miss / unmixing->weight;
    }
    return unexplained;
}

void unmixing_solve(struct unmixing *unmixing)
{
    const double least = READING_NOISE * READING_NOISE;

    for (enum gauge gauge = 0; gauge < GAUGES; gauge++) {
        if (contradicts_expected(unmixing, gauge))
            expect_nothing(unmixing, gauge);
        regress(unmixing, gauge, least + regress(unmixing, gauge, least));
    }
}

struct unmixing *unmixing_of(struct arena *arena, const struct gpu_use *use)
{
    if (!use->mixes.count)
        return NULL;

    struct unmixing *unmixing = ARENA_NEW(arena, struct unmixing);

    VEC_EACH(mix, use->mixes)
        for (size_t i = 0; i < mix->count; i++)
            offer_column(unmixing, use, mix->parts[i].kernel);
    VEC_EACH(mix, use->mixes)
        if (mix->busy_ns)
            add_equation(unmixing, arena, mix);
    for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
        expect_nothing(unmixing, gauge);
    unmixing_solve(unmixing);
    return unmixing;
}

static double within(double value, double low, double high)
{
    return fmin(fmax(value, low), high);
}

/* Of the mean of the columns' shares, by weights that add up to 1: two standard deviations. */
static struct share_range regressed(const struct regression *known, const column_vector weights)
{
    double likely = dot(weights, known->share), variance = 0;

    for (size_t i = 0; i < UNMIXED_COLUMNS; i++)
        variance += weights[i] * dot(known->covariance[i], weights);

    double error = 2 * sqrt(fmax(variance, 0));

    return (struct share_range){within(likely, 0, 1), within(likely - error, 0, 1),
                                within(likely + error, 0, 1)};
}

/* At the least, the others kept the unit at its peak. At the most, they left it idle. */
static struct share_range confined(const struct unmixing *unmixing, size_t column, enum gauge gauge,
                                   struct share_range range)
{
    double time = 0, low = 0, high = 0;

    VEC_EACH(equation, unmixing->equations) {
        double own = equation->time[column], read = equation->read[gauge];

        time += equation->weight * own;
        /* A reading above 1 has work of the one beside it, and their sum is still right. */
        double most = own * fmax(read, 1);

        low += equation->weight * within(read - (1 - own), 0, most);
        high += equation->weight * fmin(read, most);
    }
    low = fmin(low / time, 1);
    high = fmin(high / time, 1);
    return (struct share_range){within(range.likely, low, high), within(range.low, low, high),
                                within(range.high, low, high)};
}

bool unmixing_alone(const struct unmixing *unmixing, size_t column,
                    struct share_range shares[GAUGES])
{
    column_vector weights = {0};

    if (unmixing->together[column][column] <= 0)
        return false;
    weights[column] = 1;
    for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
        shares[gauge] =
            confined(unmixing, column, gauge, regressed(&unmixing->by_gauge[gauge], weights));
    return true;
}

bool unmixing_around(const struct unmixing *unmixing, size_t column,
                     const bool is_left_out[UNMIXED_COLUMNS], struct share_range shares[GAUGES])
{
    column_vector weights;
    double sum = 0;

    for (size_t i = 0; i < UNMIXED_COLUMNS; i++)
        sum += weights[i] = is_left_out[i] ? 0 : unmixing->together[column][i];
    if (sum <= 0)
        return false;
    for (size_t i = 0; i < UNMIXED_COLUMNS; i++)
        weights[i] /= sum;
    for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
        shares[gauge] = regressed(&unmixing->by_gauge[gauge], weights);
    return true;
}
