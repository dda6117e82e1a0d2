"""Usage: loading.py LIBRARY METHOD. Waits for batches from two workers that start by METHOD."""

import ctypes
import sys
import time

from torch.utils.data import DataLoader

gpu = ctypes.CDLL(sys.argv[1])
if __name__ == "__mp_main__":
    gpu.cuInit(0)


class Samples:
    def __len__(self):
        return 60

    # Each line has one long stretch, so that its share does not depend on where samples fall.
    def __getitem__(self, index):
        if index < 44:
            time.sleep(0.08)  # line: read
        else:
            time.sleep(0.08)  # line: decode
        return index


if __name__ == "__main__":
    gpu.support_start()
    total = 0
    for batch in DataLoader(Samples(), num_workers=2, multiprocessing_context=sys.argv[2]):
        gpu.support_kernels(ctypes.c_void_p.in_dll(gpu, "bump"), 1)
        time.sleep(0.0005)
        total += int(batch)
    print(total)
