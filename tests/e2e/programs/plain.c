/* A program that never calls CUDA. It lists what is in its process, or counts a signal. */
#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static volatile sig_atomic_t received;

static void on_signal(int number)
{
    (void)number;
    received++;
}

static int print_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    printf("library %s\n", library->dlpi_name);
    return 0;
}

static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    int count = 0;

    for (struct dirent *entry; folder && (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    if (folder)
        closedir(folder);
    return count;
}

static void count_signal(int number)
{
    sigaction(number, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    puts("ready");
    fflush(stdout);
    getchar();
    printf("received %d\n", (int)received);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        count_signal((int)strtol(argv[1], NULL, 10));
        return 0;
    }
    dl_iterate_phdr(print_library, NULL);
    printf("threads %d\n", count_entries("/proc/self/task"));
    printf("descriptors %d\n", count_entries("/proc/self/fd"));
    printf("finds CUDA %d\n", dlsym(RTLD_DEFAULT, "cuInit") != NULL);
    return 0;
}
