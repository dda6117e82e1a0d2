// Thrust, whose temporary storage belongs to the line that calls it.
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include <cstdio>

int main()
{
    thrust::device_vector<int> values(1 << 20);

    for (int round = 0; round < 200; round++) {
        thrust::sequence(values.begin(), values.end(), round, -1);
        thrust::sort(values.begin(), values.end());
    }
    printf("%d\n", static_cast<int>(values[0]));
}
