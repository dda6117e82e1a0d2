// The least that a CUDA program can do.
int main()
{
    return cudaFree(nullptr) != cudaSuccess;
}
