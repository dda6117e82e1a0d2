// debug-setting: CUDA_LAUNCH_BLOCKING was left on, so the host and the GPU take turns.
#include "example.cuh"

static const size_t COUNT = 16 << 20;
static const int STEPS = 5000;

// Stands for what the host does between launches.
static void prepare_next_step()
{
    auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(30);

    while (std::chrono::steady_clock::now() < end)
        continue;
}

static unsigned simulate()
{
    unsigned *sums = device_zeros(COUNT);

    for (int i = 0; i < STEPS; i++) {
        add<<<blocks_for(COUNT), 256>>>(sums, nullptr, COUNT);
        prepare_next_step();
    }
    return finish(sums);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "wasteful") == 0)
        setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
    return run_example(argc, argv, simulate, simulate);
}
