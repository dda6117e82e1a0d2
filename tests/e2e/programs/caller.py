"""Calls the driver through ctypes. It is written for every Python from 3.7 on."""

import ctypes
import multiprocessing
import sys


def start():
    driver = ctypes.CDLL("libcuda.so.1")
    context = ctypes.c_void_p()
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    return driver


def make_array(driver, size):
    block = ctypes.c_uint64()
    status = driver.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(size))  # line: allocate
    assert status == 0


def work(size):
    make_array(start(), size)  # line: call


def main():
    if len(sys.argv) == 1:
        work(4321)
        print("{}.{}".format(*sys.version_info))
        return
    for size in (1000, 2000):
        child = multiprocessing.get_context(sys.argv[1]).Process(target=work, args=(size,))
        child.start()
        child.join()
        print(child.exitcode)


if __name__ == "__main__":
    main()
